// Which elements may have a closed shadow root. No script can tell, so `closed_roots.py` asks DevTools about them.
(() => {
  if (wobrec.considerHost) return;
  const { closedRoots, shadowOf } = wobrec;
  // Of the built-in elements that may have a root, those that pages use for it.
  const BUILT_IN_HOSTS = wobrec.words("div span section article aside nav header footer main");
  const ICON_PIXELS = 40; // an element that is drawn smaller than this both ways is decoration
  const UNASKED_LIMIT = 500; // at once, so that a grid of empty cells costs little
  const SEARCH_LIMIT = 5000; // when a step's element has not been found
  const sizeWhenAsked = new WeakMap();
  let unasked = [];

  const isEmpty = (element) => !element.firstElementChild && !element.firstChild?.data.trim();

  // A custom element, or a built-in one that is empty or in sight. Asking about all would slow every large page.
  // A root may come later, so a new size is asked about again.
  wobrec.considerHost = (element, tag, width, height, isInSight, limit = UNASKED_LIMIT) => {
    if (!tag.includes("-")) {
      if (!BUILT_IN_HOSTS.has(tag) || !(isInSight || isEmpty(element))) return;
      if (width > 0 && width < ICON_PIXELS && height < ICON_PIXELS) return;
    }
    const size = `${width} ${height}`;
    if (unasked.length >= limit || sizeWhenAsked.get(element) === size || shadowOf(element)) return;
    sizeWhenAsked.set(element, size);
    unasked.push(element);
  };

  wobrec.hasPossibleHosts = () => unasked.length > 0;
  // Those that the last walk met, or with `everywhere` those of the whole document.
  wobrec.takePossibleHosts = (everywhere) => {
    for (const element of everywhere ? wobrec.everyElement() : []) {
      const { width, height } = element.getBoundingClientRect();
      wobrec.considerHost(element, element.localName, width, height, width > 0, SEARCH_LIMIT);
    }
    const hosts = unasked;
    unasked = [];
    return hosts;
  };

  wobrec.keepClosedRoot = function () {
    closedRoots.set(this.host, this);
  };
})();
