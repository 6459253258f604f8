// Facts about answer elements. What they are worth is decided outside the page.
(() => {
  if (wobrec.select) return;
  const { textOf, describe, everyElement, isShown, elementOf, contains, shows, shapeOf, pathOf } = wobrec;
  const SORT_ARROWS = /[▲▼↑↓]/g;
  const valueOf = (element) => (element.matches("input, textarea") ? wobrec.squeeze(element.value) : textOf(element));
  const entry = (element) => ({ element: describe(element), text: valueOf(element), place: placeOf(element) });
  const matching = (selector) => everyElement().filter((element) => element.matches(selector) && isShown(element));

  const columnOf = (cell) =>
    [...cell.parentElement.cells].slice(0, cell.cellIndex).reduce((sum, { colSpan }) => sum + colSpan, 0);

  // Where an element stands: under which column heading, and beside which label.
  function placeOf(element) {
    const cell = element.closest("td, th");
    const headings = cell && headingRowAbove(cell);
    const heading = headings && [...headings.cells].findLast((each) => columnOf(each) <= columnOf(cell));
    const rowLabel = cell && !headings ? labelCellBeside(cell) : null;
    const label = rowLabel ?? termOf(element);
    return {
      column: heading ? textOf(heading).replace(SORT_ARROWS, "").trim() : "",
      label: label ? textOf(label) : "",
    };
  }

  function headingRowAbove(cell) {
    const top = cell.closest("table").rows[0];
    return top && top !== cell.parentElement && !top.querySelector("td") ? top : null;
  }

  // A row's first cell labels the others if it is a heading, or if there is only one other.
  function labelCellBeside(cell) {
    const { cells } = cell.parentElement;
    const first = cells[0];
    return first && first !== cell && (first.localName === "th" || cells.length === 2) ? first : null;
  }

  // The term of a definition list that an element stands under.
  function termOf(element) {
    let node = element.closest("dd");
    while (node?.localName === "dd") node = node.previousElementSibling;
    return node;
  }

  wobrec.select = (selector) => {
    try {
      return { found: matching(selector).map(entry) };
    } catch {
      return { error: "is not a CSS selector" };
    }
  };

  // The elements that stand where the recorded one stood. `row` is a value that their row must show.
  wobrec.atPlace = (selector, recorded, place, row) => {
    const fits = (element) => {
      const here = placeOf(element);
      const around = element.closest("tr, li, [role=row], article") ?? element.parentElement;
      return here.column === place.column && here.label === place.label && (!row || shows(textOf(around), row));
    };
    const selected = matching(selector).filter(fits);
    if (selected.length || !(place.column || place.label || row)) return selected.map(entry);
    // With neither a label nor a value to tell the row by, it must have the recorded number.
    const rowOf = (path) => (place.label || row ? "" : path.match(/tr\[\d+\](?!.*tr\[)/)?.[0]);
    const alike = (element) =>
      element.localName === recorded.tag &&
      shapeOf(pathOf(element)) === shapeOf(recorded.path) &&
      rowOf(pathOf(element)) === rowOf(recorded.path) &&
      (place.column || place.label || element.getAttribute("class") === (recorded.attributes.class ?? null));
    return everyElement().filter((element) => alike(element) && isShown(element) && fits(element)).map(entry);
  };

  // The element's content as JSON: a table as its rows, a list as an array, labelled values as an object.
  function structure(element) {
    const children = [...element.children].filter((child) => isShown(child) && textOf(child));
    const table = element.closest("table");
    if (table && element.matches("table, tbody, tr")) {
      const rows = [...(element.rows ?? [element])].filter((row) => row.querySelector("td") && isShown(row));
      const named = (cell, place) => [placeOf(cell).column || `column ${place + 1}`, valueOf(cell)];
      if (rows.every((row) => row.cells.length === 2 && placeOf(row.cells[1]).label)) {
        return merged(rows.map((row) => [textOf(row.cells[0]), valueOf(row.cells[1])]));
      }
      return rows.map((row) => merged([...row.cells].map(named)));
    }
    if (element.localName === "dl") {
      return merged([...element.querySelectorAll("dd")].map((each) => [placeOf(each).label, structure(each)]));
    }
    const worded = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (worded || !children.length) return valueOf(element);
    return children.length === 1 ? structure(children[0]) : children.map(structure);
  }

  // Values under one name become a list, so that none is lost.
  const merged = (pairs) =>
    Object.fromEntries(
      [...Map.groupBy(pairs, ([name]) => name)].map(([name, own]) => [
        name,
        own.length > 1 ? own.map(([, value]) => value) : own[0][1],
      ]),
    );

  wobrec.dataOf = (uid) => JSON.stringify(structure(elementOf(uid)));

  // A picked element, with a selector that finds it again.
  wobrec.picked = (uid) => {
    const element = elementOf(uid);
    const parts = pathOf(element ?? document.body).split("/").map((part) =>
      part.replace(/\[(\d+)\]/, ":nth-of-type($1)")
    );
    return element &&
      { ...entry(element), selector: element.getRootNode() === document ? parts.join(" > ") : parts.at(-1) };
  };

  // Whether the picked element is the expected one, or its wrapper or child, and the text of each.
  wobrec.relate = (uid, expected) => {
    const picked = elementOf(uid);
    const { element, ties } = wobrec.bestMatch(expected, true);
    if (!element || ties > 1) return null;
    const whole = picked === document.body || picked === document.documentElement;
    const nested = picked && !whole && (contains(picked, element) || contains(element, picked));
    return { expected: valueOf(element), picked: nested ? valueOf(picked) : null };
  };
})();
