// The DOM as an agent sees it. Nothing here changes the page.
(() => {
  if (wobrec.walk) return;
  const { words, squeeze, roleOf, nameOf, elementAt, contains, eachChild, flowOf, uids, byUid } = wobrec;
  const SKIPPED = words("script style template noscript head meta link br wbr defs");
  const CONTROLS = words("input textarea select");
  const NAMED_TAGS = words("button summary option output progress h1 h2 h3 h4 h5 h6");
  const KEPT = words("href type name placeholder alt title role aria-label");
  const { TEXT_NODE, ELEMENT_NODE } = Node;
  const ELEMENT_LIMIT = 50000;
  const [VISIBLE, COVERED, FOCUSED, DISABLED, CHECKED, SELECTED, EXPANDED, EDITABLE] = [1, 2, 4, 8, 16, 32, 64, 128];
  const HIDDEN = 256;
  const [UID, NAME, TEXT, STATE, FLOW] = [0, 4, 5, 7, 14]; // places in a row; `observe.py` names them all
  const frames = new WeakMap();
  const holders = new Map();

  wobrec.holdsFrame = function (id) {
    frames.set(this, id);
    holders.set(id, new WeakRef(this));
  };
  wobrec.frameIn = (holder) => frames.get(holder);
  wobrec.frameOrigin = (id) => {
    const holder = holders.get(id).deref();
    const { x, y } = holder.getBoundingClientRect();
    const style = getComputedStyle(holder);
    return [x + holder.clientLeft + parseFloat(style.paddingLeft), y + holder.clientTop + parseFloat(style.paddingTop)];
  };

  function valueOf(element) {
    if (element.type === "password") return "•".repeat(element.value.length);
    if (element.localName === "select") return [...element.selectedOptions].map((option) => option.label).join(", ");
    return element.value;
  }

  function stateOf(element, role, control, focused) {
    let state = element === focused ? FOCUSED : 0;
    if (!role) return element.contentEditable === "true" ? state | EDITABLE : state;
    if (element.disabled || element.ariaDisabled === "true") state |= DISABLED;
    if (element.checked || element.ariaChecked === "true") state |= CHECKED;
    if (element.selected || element.ariaSelected === "true") state |= SELECTED;
    if (element.open || element.ariaExpanded === "true") state |= EXPANDED;
    if (control ? element.matches(":read-write") : element.contentEditable === "true") state |= EDITABLE;
    return state;
  }

  // Out of sight under something else is "covered"; scrolled out of its own box is just not visible.
  function sightOf(element, width, x, y) {
    if (!element.checkVisibility({ visibilityProperty: true })) return 0;
    const top = elementAt(x, y);
    if (!top || element.contains(top) || contains(element, top)) return VISIBLE; // the first is quicker, and usual
    for (let node = element.parentElement; node && node !== document.body; node = node.parentElement) {
      const around = node.getBoundingClientRect();
      const outside = x < around.left || x > around.right || y < around.top || y > around.bottom;
      if (outside && getComputedStyle(node).overflow !== "visible" && getComputedStyle(element).position !== "fixed") {
        return 0;
      }
    }
    return contains(top, element) || element.getClientRects().length > 1 || width < 2 ? VISIBLE : VISIBLE | COVERED;
  }

  // Most steps change few elements. If the caller still has the last walk, a row that is as it was becomes its uid.
  let last = { number: null, rows: new Map() };
  function shortened(rows, number, knownNumber) {
    const known = knownNumber === last.number ? last.rows : new Map();
    last = { number, rows: new Map() };
    return rows.map((row) => {
      const before = known.get(row[UID]);
      last.rows.set(row[UID], row);
      const isSame = before?.length === row.length && row.every((value, place) => value === before[place]);
      return isSame ? row[UID] : row;
    });
  }

  // One JSON string of rows. `left` and `top` place this frame on the screen, and `clip` is its part of the screen.
  wobrec.walk = ({ firstUid, left, top, clip, holder, withAttributes, number, knownNumber }) => {
    const rows = [];
    const inner = [];
    let next = firstUid;
    let focused = wobrec.focusedElement();
    if (focused === document.body) focused = null;
    const view = left || top ? null : globalThis.visualViewport;
    const scale = view?.scale ?? 1;
    const [clipLeft, clipTop] = [Math.max(clip[0] - left, 0), Math.max(clip[1] - top, 0)];
    const [clipRight, clipBottom] = [(clip[2] - left) / scale, (clip[3] - top) / scale];
    const labelled = document.querySelector("label") !== null;
    const pixel = (length) => Math.round(length * scale * 10) / 10;

    // `listed` is true inside a select, whose options have no box but are reported all the same.
    function visit(element, parent, listed) {
      const tag = element.localName;
      if (SKIPPED.has(tag) || rows.length >= ELEMENT_LIMIT) return;
      const { x, y, width, height } = element.getBoundingClientRect();
      const sized = width > 0 && height > 0;
      const display = sized || listed ? "" : getComputedStyle(element).display;
      if (display === "none") return;
      let uid = uids.get(element);
      if (!uid) {
        uid = `e${next++}`;
        uids.set(element, uid);
        byUid.set(uid, new WeakRef(element));
      }
      const role = roleOf(element, tag);
      const control = CONTROLS.has(tag);
      // Most elements of a large page are like this, and each question put to the DOM costs time.
      const plain = !control && !element.hasAttributes() && !NAMED_TAGS.has(tag);
      let state = plain ? 0 : stateOf(element, role, control, focused);
      const x0 = Math.max(x, clipLeft), x1 = Math.min(x + width, clipRight);
      const y0 = Math.max(y, clipTop), y1 = Math.min(y + height, clipBottom);
      if (sized && x0 < x1 && y0 < y1) state |= sightOf(element, width, (x0 + x1) / 2, (y0 + y1) / 2);
      const row = [
        uid,
        parent,
        tag,
        role,
        plain ? "" : nameOf(element, role, labelled),
        "",
        control ? valueOf(element) : "",
        state,
        pixel(x + left),
        pixel(y + top),
        pixel(width),
        pixel(height),
        plain ? "" : element.getAttribute("id") ?? "",
        plain ? "" : element.getAttribute("class") ?? "",
        0,
      ];
      if (withAttributes) {
        row.push(
          Object.fromEntries(
            [...element.attributes].filter(({ name }) => KEPT.has(name)).map(({ name, value }) => [name, value]),
          ),
        );
      }
      rows.push(row);
      if (tag === "iframe" || tag === "frame") {
        const id = frames.get(element);
        const seen = state & VISIBLE ? [x0 + left, y0 + top, x1 + left, y1 + top] : [0, 0, 0, 0];
        if (id) inner.push([id, uid, rows.length, ...wobrec.frameOrigin(id), seen, Boolean(state & COVERED)]);
        return;
      }
      if (tag === "input" && role === "button") row[TEXT] = row[NAME];
      let text = "";
      let hasChildren = false;
      const child = (node) => {
        if (node.nodeType === TEXT_NODE) text += node.data;
        else if (node.nodeType === ELEMENT_NODE) {
          hasChildren = true;
          if (text) text += " ";
          visit(node, uid, listed || tag === "select");
        }
      };
      if (tag !== "textarea") eachChild(element, child);
      if (text) row[TEXT] = squeeze(text);
      // An option of a closed list, and an element with `display: contents`, have no box and yet are shown.
      const mayBeHidden = !(state & VISIBLE) && !listed && display !== "contents";
      if (mayBeHidden && !element.checkVisibility({ visibilityProperty: true })) row[STATE] |= HIDDEN;
      else if (!control) row[FLOW] = flowOf(element, hasChildren && Boolean(row[TEXT]), withAttributes && sized) ?? 0;
      wobrec.considerHost(element, tag, width, height, Boolean(state & VISIBLE));
    }

    const root = document.body ?? document.documentElement;
    if (root) visit(root, holder, false);
    const widget = wobrec.takeWidget?.() ?? null;
    const possibleHosts = wobrec.hasPossibleHosts();
    return JSON.stringify({
      rows: shortened(rows, number, knownNumber),
      frames: inner,
      nextUid: next,
      title: document.title,
      widget,
      possibleHosts,
    });
  };

  // On a live page, quiet is the only sign of being done.
  let changes = 0;
  let observer = null;
  wobrec.changes = () => {
    if (!observer) {
      observer = new MutationObserver(() => changes++);
      observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
      for (const name of ["scroll", "input", "focusin"]) wobrec.listen(name, () => changes++, true);
    }
    return `${performance.timeOrigin} ${changes}`;
  };
  let hasHadFrame = false;
  requestAnimationFrame(() => (hasHadFrame = true));
  wobrec.hasHadFrame = () => hasHadFrame;
  wobrec.nextFrame = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, 200); // a hidden or loading page draws no frames
    });
})();
