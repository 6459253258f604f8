// The layers that a page holds over an element, such as a consent wall and its backdrop.
(() => {
  if (wobrec.layersOver) return;
  const { elementOf, elementAt, parentOf, contains, everyElement, isShown, uids } = wobrec;
  const WHOLE_SCREEN = 0.9; // the share of the screen from which a layer is a backdrop
  const floats = (element) => getComputedStyle(element).position === "fixed" || element.matches(":modal");
  const within = (length, most) => Math.min(Math.max(length, 0), most - 1);

  // The outermost floating element around this one that does not hold the target too.
  function layerOf(element, target) {
    let layer = null;
    for (let node = element; node && !contains(node, target); node = parentOf(node)) if (floats(node)) layer = node;
    return layer;
  }

  // The uids that the last observation gave them: the layer that covers the target, and if that is a backdrop, the
  // other layers too, since its dialog is often a sibling.
  wobrec.layersOver = (uid) => {
    const target = elementOf(uid);
    if (!target) return [];
    const { x, y, width, height } = target.getBoundingClientRect();
    const top = elementAt(within(x + width / 2, innerWidth), within(y + height / 2, innerHeight));
    const cover = layerOf(top, target) ?? layerOf(document.querySelector(":modal"), target);
    if (!cover) return [];
    const box = cover.getBoundingClientRect();
    const isBackdrop = box.width * box.height >= WHOLE_SCREEN * innerWidth * innerHeight;
    const isOtherLayer = (element) =>
      element !== cover && floats(element) && isShown(element) &&
      !contains(element, target);
    return [cover, ...(isBackdrop ? everyElement().filter(isOtherLayer) : [])].map((layer) => uids.get(layer) ?? "");
  };
})();
