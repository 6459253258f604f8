// Scrolling as a wheel does, and measuring a list that draws only the rows near the screen.
(() => {
  if (wobrec.scrollAt) return;
  const { elementAt, elementOf, parentOf, pathOf, shapeOf, isShown, textOf } = wobrec;
  const LEAST_ROWS = 3; // fewer elements of one shape are no list

  // The boxes around an element, itself included, that a wheel may move. The innermost comes first.
  function panelsAround(element) {
    const panels = [];
    for (let node = element; node && node !== document.documentElement; node = parentOf(node)) {
      if (/auto|scroll/.test(getComputedStyle(node).overflow)) panels.push(node);
    }
    return panels;
  }

  // Moves the nearest box that still can, or else the page. Says whether anything moved.
  function scrollAround(element, left, top) {
    return [...panelsAround(element), document.scrollingElement].filter(Boolean).some((panel) => {
      const before = `${panel.scrollLeft} ${panel.scrollTop}`;
      panel.scrollBy({ left, top, behavior: "instant" });
      return before !== `${panel.scrollLeft} ${panel.scrollTop}`;
    });
  }

  wobrec.scrollAt = (x, y, left, top) => scrollAround(elementAt(x, y), left, top);
  wobrec.scrollFrom = (uid, left, top) => scrollAround(elementOf(uid), left, top);

  // The frame at this point, and the same point within it.
  wobrec.frameAt = (x, y) => {
    const id = wobrec.frameIn(elementAt(x, y));
    if (!id) return null;
    const [left, top] = wobrec.frameOrigin(id);
    return { id, x: x - left, y: y - top };
  };

  // The list whose rows stand where the described element stood, or null. `up` and `down` are how far to scroll to
  // see past the rows that are drawn, and are 0 where those end within sight. `rows` differs once others are drawn.
  wobrec.listFor = (wanted) => {
    const shape = shapeOf(wanted.path);
    const rows = wobrec.everyElement().filter(
      (element) => element.localName === wanted.tag && isShown(element) && shapeOf(pathOf(element)) === shape,
    );
    if (rows.length < LEAST_ROWS) return null;
    const panel = panelsAround(parentOf(rows[0])).find((each) => each.scrollHeight > each.clientHeight);
    const view = panel?.getBoundingClientRect() ?? new DOMRect(0, 0, innerWidth, innerHeight);
    const scroller = panel ?? document.scrollingElement;
    const boxes = rows.map((row) => row.getBoundingClientRect()).sort((one, other) => one.top - other.top);
    const [first, last] = [boxes[0], boxes.at(-1)];
    const spacing = 2 * Math.max(last.height, (last.top - first.top) / (boxes.length - 1));
    const roomBelow = scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;
    const up = first.top < view.top + spacing ? view.bottom - first.bottom : 0;
    const down = last.bottom > view.bottom - spacing ? last.top - view.top : 0;
    return {
      uid: wobrec.handleOf(scroller),
      x: (Math.max(view.left, 0) + Math.min(view.right, innerWidth)) / 2,
      y: (Math.max(view.top, 0) + Math.min(view.bottom, innerHeight)) / 2,
      up: Math.max(0, Math.floor(Math.min(up, scroller.scrollTop))),
      down: Math.max(0, Math.floor(Math.min(down, roomBelow))),
      rows: rows.map((row) => textOf(row) + wobrec.contextOf(row)).join("\n"),
    };
  };
})();
