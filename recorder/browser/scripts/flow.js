// Where an element's own text stands among its children, so that sentences can be put together again.
(() => {
  if (wobrec.flowOf) return;
  const { shadowOf, uids } = wobrec;
  const { TEXT_NODE, ELEMENT_NODE } = Node;
  const STRING = /"((?:[^"\\]|\\.)*)"/g;
  const WORD = /[\p{L}\p{N}]/u;

  // The children as they are drawn: those of a shadow root, or those that a slot was given.
  function eachChild(element, visit) {
    const slotted = element.localName === "slot" ? element.assignedNodes() : null;
    if (slotted?.length) slotted.forEach(visit);
    else for (let node = (shadowOf(element) ?? element).firstChild; node; node = node.nextSibling) visit(node);
  }

  // The words that a style sheet writes before or after an element. An icon font's glyph is no word.
  function generated(element, pseudo) {
    const style = getComputedStyle(element, pseudo);
    const content = style.content;
    if (content === "none" || content.includes("url(") || style.display === "none") return "";
    const text = [...content.matchAll(STRING)].map((match) => match[1].replace(/\\a ?/g, " ")).join("");
    return WORD.test(text) && style.visibility === "visible" ? ` ${text.replace(/\\(.)/g, "$1")} ` : "";
  }

  // The number that the browser draws before an item of an ordered list.
  function markerOf(element) {
    const list = element.parentElement;
    if (element.localName !== "li" || list?.localName !== "ol") return "";
    const style = getComputedStyle(element);
    if (style.display !== "list-item" || style.listStyleType !== "decimal") return "";
    const step = list.reversed ? -1 : 1;
    let passed = 0;
    for (let item = element; item; item = item.previousElementSibling) {
      if (item.localName !== "li") continue;
      if (item.hasAttribute("value")) return `${item.value + step * passed}. `;
      passed++;
    }
    const countsDown = list.reversed && !list.hasAttribute("start");
    const first = countsDown ? list.querySelectorAll(":scope > li").length : list.start;
    return `${first + step * (passed - 1)}. `;
  }

  // What parts a child from the text before and after it: a line break, a space, or nothing, as in "<b>un</b>done".
  function gapsAround(child) {
    const style = getComputedStyle(child);
    if (style.display !== "inline" && style.display !== "contents") {
      return style.display.startsWith("inline") ? [" ", " "] : ["\n", " "];
    }
    const text = child.textContent;
    const gap = (edge, side) => {
      const distance = parseFloat(style[`margin${side}`]) + parseFloat(style[`padding${side}`]);
      return edge.trim() === "" || distance > 0 ? " " : "";
    };
    return [gap(text.slice(0, 1), "Left"), gap(text.slice(-1), "Right")];
  }

  // The `flow` of a `Node` in observe.py, or null where the element's text says it all. `isMixed` is true if it has both
  // text and elements. Its children must have their uids.
  function flowOf(element, isMixed, withGenerated) {
    const before = withGenerated ? markerOf(element) + generated(element, "::before") : "";
    const after = withGenerated ? generated(element, "::after") : "";
    if (!isMixed && !before && !after) return null;
    const isFolded = element.localName === "details" && !element.open;
    const flow = [];
    let piece = before;
    const spaced = () => piece.replace(/\s+/g, " ");
    eachChild(element, (node) => {
      if (node.nodeType === TEXT_NODE && !isFolded) piece += node.data;
      if (node.nodeType !== ELEMENT_NODE) return;
      if (node.localName === "br") piece += " ";
      if (!uids.has(node) || getComputedStyle(node).display === "none") return;
      const [gapBefore, gapAfter] = gapsAround(node);
      piece += gapBefore;
      flow.push([gapBefore === "\n" ? `${spaced().trimEnd()}\n` : spaced(), uids.get(node)]);
      piece = gapAfter;
    });
    piece += after;
    return [...flow, [spaced(), ""]];
  }

  Object.assign(wobrec, { eachChild, flowOf });
})();
