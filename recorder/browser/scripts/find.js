// Finding a described element again, after ids and layout have shifted.
(() => {
  if (wobrec.find) return;
  const { roleOf, nameOf, textOf, pathOf, contextOf, everyElement, isShown, handleOf } = wobrec;
  const IDENTIFYING = { "data-testid": 4, "data-test": 4, "data-qa": 4, id: 3, name: 3, href: 2 };
  const WEIGHTS = { ...IDENTIFYING, value: 2, for: 1, placeholder: 1, title: 1, class: 1, type: 0.5 };
  const shapeOf = (path) => path.replace(/\[\d+\]/g, "");
  const fold = (text) => text.normalize("NFKC").toLowerCase();

  function shows(text, sought) {
    const escaped = fold(sought).replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    return new RegExp(`(?<![\\p{L}\\p{N}])${escaped}(?![\\p{L}\\p{N}])`, "u").test(fold(text));
  }

  function score(element, wanted, byPlace) {
    const name = nameOf(element, roleOf(element));
    const text = wanted.text ? textOf(element).slice(0, 300) : "";
    const path = pathOf(element);
    const sameName = Boolean(wanted.name) && fold(name) === fold(wanted.name);
    const sameText = Boolean(wanted.text) && fold(text) === fold(wanted.text);
    const sameShape = shapeOf(path) === shapeOf(wanted.path);
    const equal = Object.keys(wanted.attributes).filter((key) => element.getAttribute(key) === wanted.attributes[key]);
    let points = 4 * sameName + 2 * sameText + sameShape;
    for (const key of equal) points += WEIGHTS[key] ?? 0.25;
    if (wanted.sought) {
      const own = shows(`${wanted.name} ${wanted.text}`, wanted.sought);
      if (!shows(own ? `${name} ${text}` : contextOf(element), wanted.sought)) return 0;
      if (!own && (wanted.name || wanted.text) && !sameName && !sameText && !sameShape) return 0;
      if (!sameShape && !sameName && !sameText && !equal.includes("class")) return 0;
      return 1 + points + 2 * sameShape + (fold(contextOf(element)) === fold(wanted.context)) - text.length / 1000;
    }
    const nameless = !wanted.name && !wanted.text;
    const choice = wanted.attributes.value !== undefined;
    const identified = equal.some((key) =>
      key in IDENTIFYING && (key !== "name" || !choice || equal.includes("value"))
    );
    const placed = path === wanted.path;
    const alike = nameless && (placed || (sameShape && equal.includes("class")));
    if (!(sameName || sameText || identified || alike || (byPlace && placed))) return 0;
    return 1 + points + 2 * placed + 3 * (Boolean(wanted.context) && contextOf(element) === wanted.context);
  }

  // The best match and its score, and how many scored the same. `byPlace` accepts other words at the same path.
  wobrec.bestMatch = (wanted, byPlace) => {
    const usable = (element) => isShown(element) || element.matches("select, [type=file]");
    const scored = everyElement()
      .filter((element) => element.localName === wanted.tag && usable(element))
      .map((element) => [score(element, wanted, byPlace), element])
      .filter(([points]) => points > 0);
    const best = scored.reduce((most, [points]) => Math.max(most, points), 0);
    const tied = scored.filter(([points]) => points === best);
    return { points: best, ties: tied.length, element: tied[0]?.[1] };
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
    const other = [...peers.slice(place + 1), ...peers.slice(0, place).reverse()].find((peer) =>
      says(peer) !== says(element)
    );
    return other ? handleOf(other) : null;
  };
  Object.assign(wobrec, { shows, shapeOf });
})();
