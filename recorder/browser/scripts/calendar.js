// Finding a day in a page's own date picker, or the control that pages towards it.
(() => {
  if (wobrec.findDay) return;
  const { textOf, everyElement, isShown, handleOf, parentOf, nameOf, roleOf } = wobrec;
  const NEXT = /next|forward|›|»|→|^>+$/i;
  const PREVIOUS = /prev|back|‹|«|←|^<+$/i;
  // Classes of the cells that fill a month's first and last weeks with its neighbours' days.
  const OTHER_MONTH = /other-?month|outside|\b(old|new|off)\b|(prev|next)-?month|adjacent/i;

  // The most text in a day's cell, in an attribute that names its month, and in a month's grid.
  const CELL_LIMIT = 40;
  const LABEL_LIMIT = 80;
  const GRID_LIMIT = 2000;
  const GRID_DEPTH = 7;
  const LISTS_DAYS = /\b27\b[^]*\b28\b/; // every month has these two

  let months = null;
  // Pairs such as ["march", 3] and ["mar", 3].
  const namesIn = (locale) => {
    try {
      const formats = ["long", "short"].map((month) => new Intl.DateTimeFormat(locale, { month }));
      const named = (format, month) => {
        const name = format.format(new Date(2001, month, 15));
        return [name.replace(".", "").toLowerCase(), month + 1];
      };
      return formats.flatMap((format) => Array.from({ length: 12 }, (_, month) => named(format, month)));
    } catch {
      return []; // the page's `lang` is not a locale
    }
  };

  function monthNamed(text) {
    months ??= new Map(["en", navigator.language, document.documentElement.lang].flatMap(namesIn));
    return text.toLowerCase().match(/\p{L}+|\d+月/gu)?.map((word) => months.get(word)).find(Boolean);
  }

  // "2026-03" for "March 2026".
  const monthIn = (text) => {
    const year = text.match(/\b(19|20)\d\d\b/)?.[0];
    const month = year && monthNamed(text);
    return month ? `${year}-${String(month).padStart(2, "0")}` : null;
  };

  // Headings may hold selects, whose text would name every month.
  const shownText = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.localName === "select") return node.selectedOptions[0]?.label ?? "";
    return node.localName === "input" ? node.value : [...node.childNodes].map(shownText).join(" ");
  };

  // The ISO date that a cell stands for: from its own attributes, or from the heading of the grid it is in.
  function dateOf(cell, headings = new Map()) {
    const day = textOf(cell).match(/^(\d{1,2})(?!\d)/)?.[1].padStart(2, "0");
    if (!day) return null;
    for (const node of [cell, parentOf(cell)].filter(Boolean)) {
      for (const { value } of node.attributes) {
        const month = value.match(new RegExp(`(\\d{4}-\\d\\d)-${day}`))?.[1] ??
          (value.length < LABEL_LIMIT && monthIn(value));
        if (month) return `${month}-${day}`;
      }
    }
    if (OTHER_MONTH.test(`${cell.className} ${parentOf(cell)?.className}`)) return null;
    for (let node = parentOf(cell), depth = 0; node && depth < GRID_DEPTH; node = parentOf(node), depth++) {
      if (!headings.has(node)) {
        const text = node.textContent.length < GRID_LIMIT ? shownText(node) : "";
        headings.set(node, LISTS_DAYS.test(text) ? monthIn(text) : null);
      }
      if (headings.get(node)) return `${headings.get(node)}-${day}`;
    }
    return null;
  }

  wobrec.dateOf = dateOf;
  // The day's cell, or else the control that pages towards it, with the first day that is `showing` now.
  wobrec.findDay = (tag, date) => {
    const headings = new Map();
    const cells = everyElement()
      .filter((element) => element.localName === tag && element.textContent.length < CELL_LIMIT && isShown(element))
      .map((element) => ({ element, day: dateOf(element, headings) }))
      .filter(({ day }) => day);
    const hit = cells.findLast(({ day }) => day === date);
    if (hit) return { uid: handleOf(hit.element), day: true };
    const days = cells.map(({ day }) => day).sort();
    if (!days.length || (days[0] < date && date < days.at(-1))) return null;
    const towards = date > days.at(-1) ? NEXT : PREVIOUS;
    const pages = (element) =>
      isShown(element) &&
      !cells.some((cell) => element.contains(cell.element)) &&
      [nameOf(element, roleOf(element)), element.title, element.getAttribute("class"), element.textContent.trim()].some(
        (text) => towards.test(text ?? "") && !/year|disabled/i.test(text),
      );
    for (let node = parentOf(cells[0].element); node; node = parentOf(node)) {
      const controls = [...node.querySelectorAll("a, button, [role=button], th, span, div")].filter(pages);
      const control = controls.find((each) => each.matches("a, button, [role=button]")) ?? controls.at(-1);
      if (control) return { uid: handleOf(control), day: false, showing: days[0] };
    }
    return null;
  };
})();
