// Marking runs of words. Places count code points, as the server does.
import { $, make } from "./dom.js";

const text = JSON.parse($("#text").dataset.text);
const letters = [...text];
const stored = $("[name=spans]");
const spans = JSON.parse(stored.value || "[]");
const types = [...document.querySelectorAll("[data-type]")];
const words = [];
let chosen = [];

// Words are found by the language's own rules, so scripts without spaces work too.
let start = 0;
for (const { segment, isWordLike } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)) {
  const end = start + [...segment].length;
  const element = segment.trim() &&
    make("span", { textContent: segment, role: "button", tabIndex: isWordLike ? 0 : -1 });
  if (element) words.push({ element, start, end });
  $("#text").append(element || segment);
  start = end;
}

function show() {
  for (const word of words) {
    const span = spans.find((each) => each.start < word.end && word.start < each.start + [...each.text].length);
    word.element.className = `${span ? `type${span.type}` : ""} ${chosen.includes(word) ? "selected" : ""}`;
  }
  types.forEach((button) => (button.disabled = !chosen.length));
  stored.value = JSON.stringify(spans);
  $("[name=faultless]").disabled = spans.length > 0;
  $("#marks").replaceChildren(...spans.map((span, index) => {
    const remove = make("button", {
      type: "button",
      textContent: "Remove",
      onclick: () => show(spans.splice(index, 1)),
    });
    return make("li", {}, `“${span.text}”: ${types[span.type].dataset.name}`, remove);
  }));
}

function point(target) {
  const [at, from] = [target, chosen.length === 1 ? chosen[0].element : target].map((each) =>
    words.findIndex(({ element }) => element === each)
  );
  if (at >= 0) chosen = words.slice(Math.min(at, from), Math.max(at, from) + 1);
  show();
}

document.addEventListener("mouseup", ({ target }) => {
  const selection = getSelection();
  const dragged = selection.isCollapsed
    ? []
    : words.filter(({ element }) => selection.containsNode(element.firstChild, true));
  if (!dragged.length) return $("#text").contains(target) && point(target);
  chosen = dragged;
  selection.removeAllRanges();
  show();
});
$("#text").addEventListener("keydown", ({ key, target }) => key === "Enter" && point(target));
types.forEach((button, type) =>
  button.addEventListener("click", () => {
    spans.push({ start: chosen[0].start, text: letters.slice(chosen[0].start, chosen.at(-1).end).join(""), type });
    chosen = [];
    show();
  })
);
show();
