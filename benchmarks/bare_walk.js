JSON.stringify(
  [document, ...[...document.querySelectorAll("iframe")].map((frame) => frame.contentDocument)].flatMap((root) =>
    [...root?.querySelectorAll("body *") ?? []].map((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return [element.localName, element.firstChild?.data ?? "", x, y, width, height];
    })
  ),
);
