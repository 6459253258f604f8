// Marking runs of words. Places count code points, as the server does.
import { $, make } from "./dom.js";
import { keepDraft } from "./draft.js";

const save = keepDraft($("#marking"));
const text = JSON.parse($("#text").dataset.text);
const letters = [...text];
const stored = $("[name=spans]");
const types = [...document.querySelectorAll("[data-type]")];
const words = [];
let spans = JSON.parse(stored.value || "[]");
let chosen = [];
let anchor = null; // the word that was clicked first, while the last is awaited
let pressed = null; // the word on which the mouse went down, until it goes up

// Words are found by the language's own rules, so scripts without spaces work too.
let start = 0;
for (const { segment, isWordLike } of new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)) {
  const end = start + [...segment].length;
  const element = make("span", { textContent: segment });
  const isSpace = !segment.trim();
  if (!isSpace) Object.assign(element, { role: "button", tabIndex: isWordLike ? 0 : -1 });
  words.push({ element, start, end, isSpace });
  $("#text").append(element);
  start = end;
}

const endOf = (span) => span.start + [...span.text].length;
const wordsOf = (span) => words.filter((word) => span.start < word.end && word.start < endOf(span));
const markOn = (word) => spans.find((span) => span.start < word.end && word.start < endOf(span));

function between(one, other) {
  const places = [words.indexOf(one), words.indexOf(other)];
  return words.slice(Math.min(...places), Math.max(...places) + 1);
}

// A mark on these words without the spaces at their ends, or none if nothing else is left.
function spansOver(run, type) {
  const solid = run.filter((word) => !word.isSpace);
  if (!solid.length) return [];
  return [{ start: solid[0].start, text: letters.slice(solid[0].start, solid.at(-1).end).join(""), type }];
}

function show() {
  for (const word of words) {
    const span = markOn(word);
    word.element.className = `${span ? `type${span.type}` : ""} ${chosen.includes(word) ? "selected" : ""}`;
  }
  for (const button of [...types, $("#cancel")]) button.disabled = !chosen.length;
}

function listed(span) {
  const remove = make("button", {
    type: "button",
    textContent: "Remove",
    onclick: () => store(spans.filter((each) => each !== span)),
  });
  const quote = make("mark", { className: `type${span.type}` }, span.text);
  return make("li", {}, make("span", {}, quote, ` ${types[span.type].dataset.name}`), remove);
}

function list() {
  $("#marks").replaceChildren(...spans.map(listed));
  $("[name=faultless]").disabled = spans.length > 0;
  if (spans.length) $("[name=faultless]").checked = false;
}

function store(changed) {
  spans = changed.toSorted((one, other) => one.start - other.start);
  stored.value = JSON.stringify(spans);
  list();
  choose([]);
  save();
}

function choose(run, first = null) {
  [chosen, anchor] = [run, first];
  show();
}

// A word has one mark. Of an earlier mark, what lies outside the new one stays.
function mark(type) {
  const outside = spans.flatMap((span) => {
    const before = wordsOf(span).filter((word) => word.end <= chosen[0].start);
    const after = wordsOf(span).filter((word) => word.start >= chosen.at(-1).end);
    return [...spansOver(before, span.type), ...spansOver(after, span.type)];
  });
  store([...outside, ...spansOver(chosen, type)]);
}

function click(word, isDouble = false) {
  if (anchor && anchor !== word) choose(between(anchor, word));
  else if (chosen.includes(word) && !isDouble) choose([]);
  else if (markOn(word)) choose(wordsOf(markOn(word)));
  else choose([word], word);
}

// A drag may begin or end beside the text, so the nearest word counts. One on the pointer's line comes first.
function nearest({ clientX, clientY }) {
  const gap = (at, low, high) => Math.max(low - at, at - high, 0);
  const distances = words.filter((word) => !word.isSpace).map((word) => {
    const box = word.element.getBoundingClientRect();
    return { word, distance: 1000 * gap(clientY, box.top, box.bottom) + gap(clientX, box.left, box.right) };
  });
  return distances.reduce((best, each) => (each.distance < best.distance ? each : best)).word;
}

$("#text").addEventListener("mousedown", (event) => {
  if (event.button !== 0) return;
  event.preventDefault();
  pressed = { word: nearest(event), hasMoved: false };
});
addEventListener("mousemove", (event) => {
  if (!pressed) return;
  const word = nearest(event);
  pressed.hasMoved ||= word !== pressed.word;
  if (pressed.hasMoved) choose(between(pressed.word, word));
});
addEventListener("mouseup", (event) => {
  if (pressed && !pressed.hasMoved) click(pressed.word, event.detail > 1);
  pressed = null;
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") choose([]);
  const word = words.find(({ element }) => element === event.target);
  if (!word || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  click(word);
});
types.forEach((button, type) => (button.onclick = () => mark(type)));
$("#cancel").onclick = () => choose([]);
list();
show();
