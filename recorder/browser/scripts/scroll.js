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

  // What the DOM calls each measure, along each axis.
  const AXES = {
    y: { start: "top", end: "bottom", size: "height", at: "scrollTop", whole: "scrollHeight", shown: "clientHeight" },
    x: { start: "left", end: "right", size: "width", at: "scrollLeft", whole: "scrollWidth", shown: "clientWidth" },
  };

  // The list whose rows stand where the described element stood, or null. `back` and `on` are how far to scroll along
  // the axis to see past the rows that are drawn, and are 0 where those end within sight. `rows` differs once others
  // are drawn.
  wobrec.listFor = (wanted, axis) => {
    const { start, end, size, at, whole, shown } = AXES[axis];
    const shape = shapeOf(wanted.path);
    const rows = wobrec.everyElement().filter(
      (element) => element.localName === wanted.tag && isShown(element) && shapeOf(pathOf(element)) === shape,
    );
    if (rows.length < LEAST_ROWS) return null;
    const panel = panelsAround(parentOf(rows[0])).find((each) => each[whole] > each[shown]);
    const view = panel?.getBoundingClientRect() ?? new DOMRect(0, 0, innerWidth, innerHeight);
    const scroller = panel ?? document.scrollingElement;
    const boxes = rows.map((row) => row.getBoundingClientRect()).sort((one, other) => one[start] - other[start]);
    const [first, last] = [boxes[0], boxes.at(-1)];
    if (first[start] === last[start]) return null; // it runs along the other axis
    const spacing = 2 * Math.max(last[size], (last[start] - first[start]) / (boxes.length - 1));
    const room = scroller[whole] - scroller[shown];
    // From right to left, `scrollLeft` counts down from 0.
    const isMirrored = axis === "x" && getComputedStyle(scroller).direction === "rtl";
    const roomBack = isMirrored ? room + scroller[at] : scroller[at];
    const back = first[start] < view[start] + spacing ? view[end] - first[end] : 0;
    const on = last[end] > view[end] - spacing ? last[start] - view[start] : 0;
    return {
      uid: wobrec.handleOf(scroller),
      x: (Math.max(view.left, 0) + Math.min(view.right, innerWidth)) / 2,
      y: (Math.max(view.top, 0) + Math.min(view.bottom, innerHeight)) / 2,
      back: Math.max(0, Math.floor(Math.min(back, roomBack))),
      on: Math.max(0, Math.floor(Math.min(on, room - roomBack))),
      rows: rows.map((row) => textOf(row) + wobrec.contextOf(row)).join("\n"),
    };
  };
})();
