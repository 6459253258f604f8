// Reading elements: role, name, text, and the description that finds one again.
globalThis.wobrec ??= (() => {
  const words = (list) => new Set(list.split(" "));
  const squeeze = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const ROLES = {
    button: "button",
    summary: "button",
    textarea: "textbox",
    option: "option",
    img: "img",
    nav: "navigation",
    main: "main",
    form: "form",
    table: "table",
    tr: "row",
    td: "cell",
    th: "columnheader",
    ul: "list",
    ol: "list",
    li: "listitem",
    dialog: "dialog",
    h1: "heading",
    h2: "heading",
    h3: "heading",
    h4: "heading",
    h5: "heading",
    h6: "heading",
    p: "paragraph",
    output: "status",
    progress: "progressbar",
    fieldset: "group",
    header: "banner",
    footer: "contentinfo",
    aside: "complementary",
    article: "article",
    iframe: "iframe",
  };
  const INPUT_ROLES = {
    checkbox: "checkbox",
    radio: "radio",
    range: "slider",
    number: "spinbutton",
    search: "searchbox",
    submit: "button",
    button: "button",
    reset: "button",
    image: "button",
    file: "button",
    color: "button",
  };
  const NAMED_BY_CONTENT = words(
    "button link option menuitem menuitemradio menuitemcheckbox tab treeitem heading checkbox radio switch",
  );
  const STABLE = words("id name type href placeholder title class for autocomplete data-testid data-test data-qa");
  const TEXT_LIMIT = 300;
  const NAME_LIMIT = 200;
  const CONTEXT_BLOCK_LIMIT = 600; // a block with more text is a part of the page, and no item
  const CONTEXT_DEPTH = 3;
  const CARD_DEPTH = 8;
  const ROW = "tr, li, [role=row], [role=listitem], article, fieldset, dl > div";

  const parentOf = (element) => element.parentElement ?? element.getRootNode().host ?? null;
  const textOf = (element) => squeeze(element.innerText ?? element.textContent);

  function roleOf(element, tag = element.localName) {
    const stated = element.getAttribute("role");
    if (stated) return stated;
    if (tag === "a") return element.hasAttribute("href") ? "link" : "";
    if (tag === "input") return INPUT_ROLES[element.type] ?? "textbox";
    if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
    return ROLES[tag] ?? "";
  }

  const labelText = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    return node.matches?.("select, textarea, script, style, [role=listbox]")
      ? ""
      : [...node.childNodes].map(labelText).join("");
  };

  function labelsOf(element, documentHasLabels) {
    const root = element.getRootNode();
    const ids = element.getAttribute("aria-labelledby")?.split(" ");
    if (ids) return ids.map((id) => root.getElementById(id)).filter(Boolean);
    return documentHasLabels || root !== document ? element.labels : null;
  }

  // The accessible name. Asking for `labels` searches the whole document, so a caller that knows of none can say so.
  function nameOf(element, role, labelled = true) {
    const stated = element.getAttribute("aria-label");
    if (stated) return squeeze(stated);
    if (!role) return "";
    const labels = labelsOf(element, labelled);
    if (labels?.length) return squeeze([...labels].map(labelText).join(" "));
    if (element.localName === "input" && role === "button" && element.type !== "file") {
      return element.value || element.alt;
    }
    if (NAMED_BY_CONTENT.has(role)) {
      const content = squeeze(element.textContent) || element.querySelector("[alt]")?.getAttribute("alt");
      if (content) return content.slice(0, NAME_LIMIT);
    }
    return element.getAttribute("alt") ?? element.getAttribute("title") ?? element.getAttribute("placeholder") ?? "";
  }

  // Such as "body[1]/ul[2]/li[3]", counting the siblings with the same tag.
  function pathOf(element) {
    const parts = [];
    for (let node = element; node && node !== document.documentElement; node = parentOf(node)) {
      let place = 1;
      for (let other = node.previousElementSibling; other; other = other.previousElementSibling) {
        if (other.localName === node.localName) place++;
      }
      parts.unshift(`${node.localName}[${place}]`);
    }
    return parts.join("/");
  }

  // The text around an element that tells it from its twins: its row, or the nearest block that says more than it.
  function contextOf(element) {
    const own = textOf(element);
    const row = element.closest(ROW);
    if (row && textOf(row) !== own) return textOf(row).slice(0, TEXT_LIMIT);
    for (let node = parentOf(element), depth = 0; node && depth < CONTEXT_DEPTH; node = parentOf(node), depth++) {
      if (node.textContent.length > CONTEXT_BLOCK_LIMIT || node === document.body) break;
      if (textOf(node) !== own) return textOf(node).slice(0, TEXT_LIMIT);
    }
    return "";
  }

  // The text of the card that holds the element, in a list whose markup does not say that it is one. The card is the
  // widest block that has no other element like this one.
  function cardOf(element) {
    if (element.closest(ROW)) return "";
    const looksAlike = (other) => other !== element && other.className === element.className;
    const readsAlike = (other) => looksAlike(other) && squeeze(other.textContent) === squeeze(element.textContent);
    // With no class to go by, a card's "Remove" link looks just like its title.
    return (!element.className && blockAround(element, readsAlike)) || blockAround(element, looksAlike);
  }

  function blockAround(element, isTwin) {
    let card = element;
    for (let depth = 0; depth < CARD_DEPTH && squeeze(card.textContent).length <= CONTEXT_BLOCK_LIMIT; depth++) {
      const parent = card.parentElement;
      if (!parent) break;
      const isAlike = (each) => each !== card && each.localName === card.localName;
      const holdsTwin = (each) => [...each.getElementsByTagName(element.localName)].some(isTwin);
      if (card !== element && [...parent.children].filter(isAlike).some(holdsTwin)) {
        return textOf(card).slice(0, CONTEXT_BLOCK_LIMIT);
      }
      card = parent;
    }
    return "";
  }

  function attributesOf(element) {
    const chosen = element.matches("button, option, [type=radio], [type=checkbox], [type=submit]");
    const kept = ({ name, value }) =>
      (STABLE.has(name) || name.startsWith("data-") || (chosen && name === "value")) && value.length < TEXT_LIMIT;
    return Object.fromEntries([...element.attributes].filter(kept).map(({ name, value }) => [name, value]));
  }

  // The fields of an `Element` record.
  function describe(element) {
    const role = roleOf(element);
    const { x, y, width, height } = element.getBoundingClientRect();
    const editable = element.isContentEditable || element.matches("textarea, select");
    return {
      tag: element.localName,
      role,
      name: nameOf(element, role),
      text: editable ? "" : textOf(element).slice(0, TEXT_LIMIT),
      attributes: attributesOf(element),
      context: contextOf(element),
      card: cardOf(element),
      path: pathOf(element),
      box: [x, y, width, height],
    };
  }

  // A closed shadow root is out of a script's reach until DevTools has handed it over: see `closed_roots.js`.
  const closedRoots = new WeakMap();
  const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element) ?? null;

  function slotOf(node) {
    const closed = closedRoots.get(node.parentElement);
    if (!closed) return node.assignedSlot;
    return [...closed.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node));
  }

  // This and the next four see through shadow roots.
  function everyElement(root = document, found = []) {
    for (const element of root.querySelectorAll("*")) {
      found.push(element);
      const shadow = shadowOf(element);
      if (shadow) everyElement(shadow, found);
    }
    return found;
  }

  function elementAt(x, y) {
    let element = document.elementFromPoint(x, y);
    while (element && shadowOf(element)) {
      const inner = shadowOf(element).elementFromPoint(x, y);
      if (!inner || inner === element) break;
      element = inner;
    }
    return element;
  }

  function contains(outer, inner) {
    for (let node = inner; node; node = slotOf(node) ?? parentOf(node)) if (node === outer) return true;
    return false;
  }

  function focusedElement() {
    let focused = document.activeElement;
    while (focused && shadowOf(focused)?.activeElement) focused = shadowOf(focused).activeElement;
    return focused;
  }

  // An event from within a closed root names only its host, so the pointer or the focus must say the rest.
  function targetOf(event) {
    const target = event.composedPath()[0];
    if (!closedRoots.has(target)) return target;
    const isPointed = event instanceof MouseEvent && event.isTrusted;
    const inner = isPointed ? elementAt(event.clientX, event.clientY) : focusedElement();
    return contains(target, inner) ? inner : target;
  }

  // Uids are handed out by observations. Other uses get handles, so that they never shift an agent's numbering.
  const uids = new WeakMap();
  const byUid = new Map();
  let lastHandle = 0;
  const handleOf = (element) => {
    byUid.set(`h${++lastHandle}`, new WeakRef(element));
    return `h${lastHandle}`;
  };
  const elementOf = (uid) => {
    const element = byUid.get(uid)?.deref();
    // Pages often open the file chooser for an input that they never put in the document.
    return element && (element.isConnected || element === wobrec.choosingFiles) ? element : null;
  };
  const isShown = (element) =>
    element.checkVisibility({ visibilityProperty: true }) && element.getClientRects().length > 0;

  // `document.open()` erases a window's listeners, so they are added again whenever the document is replaced.
  const listeners = [];
  const listen = (...parameters) => {
    listeners.push(parameters);
    addEventListener(...parameters);
  };
  new MutationObserver(() => listeners.forEach((each) => addEventListener(...each))).observe(document, {
    childList: true,
  });

  return {
    TEXT_LIMIT,
    listen,
    words,
    squeeze,
    parentOf,
    textOf,
    roleOf,
    nameOf,
    pathOf,
    contextOf,
    cardOf,
    describe,
    everyElement,
    elementAt,
    contains,
    focusedElement,
    targetOf,
    closedRoots,
    shadowOf,
    uids,
    byUid,
    handleOf,
    elementOf,
    isShown,
  };
})();
