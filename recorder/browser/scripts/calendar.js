// Finding a day in a page's own date picker, or the control that pages towards it.
// Words and position only say which control to try first. What counts is where a click was seen to move the month.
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

  // A widget's language is often not the one that its page declares, so these are tried after the page's own.
  const OTHER_LANGUAGES = "de fr es pt it nl pl cs sk sv da nb fi hu ro tr el ru uk bg ar he hi th id".split(" ");
  const BUDDHIST_ERA = 543; // the years by which Thai dates are ahead
  const YEAR = /(?<!\d)(19|20|25)\d\d(?!\d)/;
  // A month by its number: with its unit as in "3月", "3월" and "tháng 3", or beside its year as in "03/2026".
  const NUMBER_WITH_UNIT = /(?<!\d)(1[0-2]|0?[1-9])\s*[月월]|(?:tháng|thg)\s*(1[0-2]|0?[1-9])(?!\d)/i;
  const NUMBER_BESIDE_YEAR = /(?<!\d[./-]?)(?:(\d\d?) ?[./-] ?\d{4}|\d{4} ?[./-] ?(\d\d?))(?![./-]?\d)/;
  // How far above its first day a calendar's controls are, and how far beside its grid, in pixels.
  const HEADING_HEIGHT = 120;
  const MARGIN = 60;
  const CLICKABLE = "a, button, input[type=button], [role=button], [onclick]";

  // "Okt." is "okt", and "มี.ค." is "มีค".
  const bare = (text) => text.toLowerCase().replace(/\.(?![A-Za-z])/g, "");

  // Pairs such as ["march", 3] and ["mar", 3]. Many languages change a month's name when a day stands beside it.
  const namesIn = (locale, widths) => {
    try {
      const options = widths.flatMap((month) => [{ month }, { month, day: "numeric" }]);
      const formats = options.map((each) => new Intl.DateTimeFormat(locale, { ...each, calendar: "gregory" }));
      const named = (format, month) => {
        const parts = format.formatToParts(new Date(2001, month, 15));
        return [bare(parts.find(({ type }) => type === "month").value), month + 1];
      };
      return formats.flatMap((format) => Array.from({ length: 12 }, (_, month) => named(format, month)));
    } catch {
      return []; // the page's `lang` is not a locale
    }
  };

  const monthsByLanguage = new Map();
  // Month numbers by name. Where languages disagree the element's own wins, then the browser's.
  function monthsAround(element) {
    const language = element.closest("[lang]")?.lang || document.documentElement.lang;
    if (!monthsByLanguage.has(language)) {
      const others = OTHER_LANGUAGES.flatMap((locale) => namesIn(locale, ["long"]));
      const own = ["en", navigator.language, language].flatMap((locale) => namesIn(locale, ["long", "short"]));
      monthsByLanguage.set(language, new Map([...others, ...own]));
    }
    return monthsByLanguage.get(language);
  }

  // The month that is named nearest to the year, since a weekday may look like one: "mar" is both in Spanish.
  function monthNamed(text, element) {
    const months = monthsAround(element);
    const plain = bare(text);
    const yearAt = plain.search(YEAR);
    const distance = (word) => Math.abs(yearAt - word.index - (word.index < yearAt ? word[0].length : 4));
    const names = [...plain.matchAll(/[\p{L}\p{M}]+/gu)].filter(([word]) => months.has(word));
    return months.get(names.sort((one, other) => distance(one) - distance(other))[0]?.[0]);
  }

  const numberIn = (text, pattern) => Number(text.match(pattern)?.slice(1).find(Boolean));

  // "2026-03" for "March 2026". Only in a heading do bare numbers count, since a day's own date has two.
  const monthIn = (text, element, isHeading = false) => {
    const year = Number(text.match(YEAR)?.[0]);
    if (!year) return null;
    const month = monthNamed(text, element) || numberIn(text, NUMBER_WITH_UNIT) ||
      (isHeading && numberIn(text, NUMBER_BESIDE_YEAR));
    if (!month || month > 12) return null;
    return `${year >= 2500 ? year - BUDDHIST_ERA : year}-${String(month).padStart(2, "0")}`;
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
          (value.length < LABEL_LIMIT && monthIn(value, node));
        if (month) return `${month}-${day}`;
      }
    }
    if (OTHER_MONTH.test(`${cell.className} ${parentOf(cell)?.className}`)) return null;
    for (let node = parentOf(cell), depth = 0; node && depth < GRID_DEPTH; node = parentOf(node), depth++) {
      if (!headings.has(node)) {
        const text = node.textContent.length < GRID_LIMIT ? shownText(node) : "";
        headings.set(node, LISTS_DAYS.test(text) ? monthIn(text, node, true) : null);
      }
      if (headings.get(node)) return `${headings.get(node)}-${day}`;
    }
    return null;
  }

  const monthNumber = (day) => 12 * Number(day.slice(0, 4)) + Number(day.slice(5, 7));
  const wordsOf = (element) =>
    [
      nameOf(element, roleOf(element)),
      element.title,
      element.getAttribute("class"),
      element.rel,
      element.textContent.trim(),
    ]
      .filter(Boolean);
  const says = (element, pattern) => wordsOf(element).some((text) => pattern.test(text) && !/year/i.test(text));
  const middleOf = (element) => {
    const { left, right } = element.getBoundingClientRect();
    return (left + right) / 2;
  };

  // Whether an element is where a calendar has its arrows, and could be one: it neither submits nor names the month.
  function standsInHeading(element, grid) {
    const { top } = element.getBoundingClientRect();
    const isAbove = top < grid.top && top > grid.top - HEADING_HEIGHT;
    const isWithin = middleOf(element) > grid.left - MARGIN && middleOf(element) < grid.right + MARGIN;
    const points = (each) => each && getComputedStyle(each).cursor === "pointer";
    const isClickable = element.matches(CLICKABLE) || (points(element) && !points(parentOf(element)));
    const submits = element.form && element.type === "submit";
    return isAbove && isWithin && isClickable && !submits && !YEAR.test(element.textContent);
  }

  // The controls that may page the calendar, each with its `place` across the grid, which outlasts a redrawing.
  function controlsAround(cells) {
    const boxes = cells.map(({ element }) => element.getBoundingClientRect());
    const grid = {
      top: Math.min(...boxes.map((box) => box.top)),
      left: Math.min(...boxes.map((box) => box.left)),
      right: Math.max(...boxes.map((box) => box.right)),
    };
    const isUsable = (element) =>
      isShown(element) && !element.matches(":disabled, [aria-disabled=true], [class*=disabled i]") &&
      !cells.some((cell) => element.contains(cell.element) || cell.element.contains(element));
    const isNamed = (element) => says(element, NEXT) || says(element, PREVIOUS);
    for (let node = parentOf(cells[0].element), depth = 0; node; node = parentOf(node), depth++) {
      const mayBeUnnamed = depth < GRID_DEPTH && node !== document.body;
      const found = [...node.querySelectorAll(`${CLICKABLE}, th, span, div, img, svg, i`)]
        .filter(isUsable)
        .filter((element) => isNamed(element) || (mayBeUnnamed && standsInHeading(element, grid)));
      // An icon inside a button is that button, and a box around buttons is none of them.
      const buttons = found.filter((element) => element.matches(CLICKABLE));
      const others = found.filter((element) =>
        !buttons.some((button) => button.contains(element)) &&
        !found.some((inner) => inner !== element && element.contains(inner))
      );
      const controls = [...buttons, ...others];
      if (controls.length) {
        return controls.map((element) => ({ element, place: Math.round((middleOf(element) - grid.left) / 8) }));
      }
    }
    return [];
  }

  // A control that was seen to move the right way without passing the goal, or else the likeliest untried one.
  function controlFor(months, controls, moves) {
    const way = Math.sign(months);
    const stride = (control) => way * moves.get(control.place);
    const onward = controls.filter((control) => stride(control) > 0).sort((one, other) => stride(other) - stride(one));
    const fitting = onward.find((control) => stride(control) <= Math.max(Math.abs(months), 11));
    const [towards, away] = way > 0 ? [NEXT, PREVIOUS] : [PREVIOUS, NEXT];
    const byWords = ({ element }) => Number(says(element, towards)) - Number(says(element, away));
    const byPlace = ({ element, place }) => place * (getComputedStyle(element).direction === "rtl" ? -way : way);
    const untried = controls
      .filter((control) => !moves.has(control.place))
      .sort((one, other) => byWords(other) - byWords(one) || byPlace(other) - byPlace(one));
    return fitting ?? untried[0];
  }

  // The search for one date: by how many months each control `moves` the calendar, and the `last` one to be clicked.
  let search = null;

  wobrec.dateOf = dateOf;
  // The day's cell, or else the control to click next. `showing` repeats only if the search has stopped getting on.
  wobrec.findDay = (tag, date) => {
    const headings = new Map();
    const cells = everyElement()
      .filter((element) => element.localName === tag && element.textContent.length < CELL_LIMIT && isShown(element))
      .map((element) => ({ element, day: dateOf(element, headings) }))
      .filter(({ day }) => day);
    const { moves, last } = search?.date === date ? search : { moves: new Map() };
    search = null;
    const hit = cells.findLast(({ day }) => day === date);
    if (hit) return { uid: handleOf(hit.element), day: true };
    const days = cells.map(({ day }) => day).sort();
    if (!days.length || (days[0] < date && date < days.at(-1))) return null;
    const month = monthNumber(days[Math.floor(days.length / 2)]);
    if (last && !moves.has(last.place)) moves.set(last.place, month - last.month);
    const months = monthNumber(date) - month || (date > days.at(-1) ? 1 : -1);
    const control = controlFor(months, controlsAround(cells), moves);
    if (!control) return null;
    search = { date, moves, last: { place: control.place, month } };
    return { uid: handleOf(control.element), day: false, showing: `${month} ${moves.size}` };
  };
})();
