// Finding a described element again, after ids and layout have shifted.
(() => {
  if (wobrec.find) return;
  const { roleOf, nameOf, textOf, pathOf, contextOf, cardOf, everyElement, isShown, handleOf, TEXT_LIMIT } = wobrec;
  const IDENTIFYING = { "data-testid": 4, "data-test": 4, "data-qa": 4, id: 3, name: 3, href: 2 };
  const WEIGHTS = { ...IDENTIFYING, value: 2, for: 1, placeholder: 1, title: 1, class: 1, type: 0.5 };
  const OTHER_ATTRIBUTE = 0.25;
  const pointsIf = (condition, points) => (condition ? points : 0);
  // A path without its numbers, which all the rows of one list share.
  const shapeOf = (path) => path.replace(/\[\d+\]/g, "");
  const fold = (text) => text.normalize("NFKC").toLowerCase();

  // These scripts put no spaces between words, so a word may end at any of their letters. `words.py` has the same rule.
  const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"];
  const UNSPACED = `[ー${UNSPACED_SCRIPTS.map((script) => `\\p{Script=${script}}`).join("")}]`;
  const IN_WORD = "[\\p{L}\\p{N}\\p{M}]";
  const WORD_START = `(?:(?<!${IN_WORD})|(?<=${UNSPACED})|(?=${UNSPACED}))`;
  // Korean joins endings to a word. A mark, such as a Thai vowel, belongs to the letter before it.
  const WORD_END = `(?!\\p{M})(?:(?!${IN_WORD})|(?<=${UNSPACED})|(?=${UNSPACED}|\\p{Script=Hangul}))`;

  // Whether the text has these words whole: "Oslo (OSL)" shows "oslo" and "東京駅" shows "東京". "Oslofjord" does not.
  function shows(text, sought) {
    const escaped = fold(sought).replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    const folded = fold(text);
    if (!folded.includes(fold(sought))) return false;
    return new RegExp(WORD_START + escaped + WORD_END, "u").test(folded);
  }

  // What an element has in common with the description.
  function compare(element, wanted) {
    const name = nameOf(element, roleOf(element));
    const text = wanted.text ? textOf(element).slice(0, TEXT_LIMIT) : "";
    const path = pathOf(element);
    const sameName = Boolean(wanted.name) && fold(name) === fold(wanted.name);
    const sameText = Boolean(wanted.text) && fold(text) === fold(wanted.text);
    const sameShape = shapeOf(path) === shapeOf(wanted.path);
    const equal = Object.keys(wanted.attributes).filter((key) => element.getAttribute(key) === wanted.attributes[key]);
    let points = 1 + pointsIf(sameName, 4) + pointsIf(sameText, 2) + pointsIf(sameShape, 1);
    for (const key of equal) points += WEIGHTS[key] ?? OTHER_ATTRIBUTE;
    return { name, text, sameName, sameText, sameShape, samePath: path === wanted.path, equal, points };
  }

  // For a step whose slot has a new value. The element must show that value where the recorded one did: in its own
  // words, as a suggestion does, or else in its row, as a row's "Book" button does.
  function scoreForValue(element, wanted) {
    const { name, text, sameName, sameText, sameShape, equal, points } = compare(element, wanted);
    const inOwnWords = shows(`${wanted.name} ${wanted.text}`, wanted.sought);
    if (!shows(inOwnWords ? `${name} ${text}` : `${contextOf(element)} | ${cardOf(element)}`, wanted.sought)) return 0;
    if (!sameName && !sameText && !sameShape) {
      const wordsShouldMatch = !inOwnWords && (wanted.name || wanted.text);
      if (wordsShouldMatch || !equal.includes("class")) return 0;
    }
    const sameContext = fold(contextOf(element)) === fold(wanted.context);
    const lengthPenalty = text.length / 1000; // "Paris" wins over "Paris, Texas"
    return points + pointsIf(sameShape, 2) + pointsIf(sameContext, 1) - lengthPenalty;
  }

  // For a step as it was recorded. The element needs the same words, an identifying attribute, or, if it has no
  // words, the same place.
  function scoreAsRecorded(element, wanted, byPlace) {
    const { sameName, sameText, sameShape, samePath, equal, points } = compare(element, wanted);
    // Radio buttons share their name, so it identifies one only together with the value.
    const nameIsEnough = wanted.attributes.value === undefined || equal.includes("value");
    const identified = equal.some((key) => key in IDENTIFYING && (key !== "name" || nameIsEnough));
    const wordless = !wanted.name && !wanted.text;
    const alike = wordless && (samePath || (sameShape && equal.includes("class")));
    if (!(sameName || sameText || identified || alike || (byPlace && samePath))) return 0;
    const sameContext = Boolean(wanted.context) && contextOf(element) === wanted.context;
    return points + pointsIf(samePath, 2) + pointsIf(sameContext, 3);
  }

  // 0 means that it cannot be the element.
  const score = (element, wanted, byPlace) =>
    wanted.sought ? scoreForValue(element, wanted) : scoreAsRecorded(element, wanted, byPlace);

  // The best match and its score, and how many scored the same. `byPlace` accepts other words at the same path.
  wobrec.bestMatch = (wanted, byPlace) => {
    const usable = (element) => isShown(element) || element.matches("select, [type=file]");
    const scored = everyElement()
      .filter((element) => element.localName === wanted.tag && usable(element))
      .map((element) => ({ element, points: score(element, wanted, byPlace) }))
      .filter(({ points }) => points > 0);
    const best = scored.reduce((most, { points }) => Math.max(most, points), 0);
    const tied = scored.filter(({ points }) => points === best);
    return { points: best, ties: tied.length, element: tied[0]?.element };
  };

  wobrec.find = (wanted, byPlace) => {
    const { points, ties, element } = wobrec.bestMatch(wanted, byPlace);
    return element ? { points, ties, uid: handleOf(element) } : null;
  };

  // Another element that could have been chosen in this one's place.
  wobrec.alternativeTo = (uid) => {
    const element = wobrec.elementOf(uid);
    const shape = shapeOf(pathOf(element));
    const says = (node) => `${nameOf(node, roleOf(node))} ${textOf(node)} ${contextOf(node)}`;
    const peers = everyElement().filter(
      (other) =>
        other.localName === element.localName && other.type === element.type && shapeOf(pathOf(other)) === shape &&
        isShown(other),
    );
    const place = peers.indexOf(element);
    const laterThenEarlier = [...peers.slice(place + 1), ...peers.slice(0, place).reverse()];
    const other = laterThenEarlier.find((peer) => says(peer) !== says(element));
    return other ? handleOf(other) : null;
  };
  Object.assign(wobrec, { shows, shapeOf });
})();
