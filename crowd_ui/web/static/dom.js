// Small helpers. Text always goes in as text.
export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Puts an element over a box of a picture of this size, at whatever scale the picture is shown.
export function place(element, box, [width, height]) {
  element.hidden = !box;
  ["left", "top", "width", "height"].forEach((side, index) => {
    element.style[side] = box ? `${100 * box[index] / (index % 2 ? height : width)}%` : "";
  });
}
