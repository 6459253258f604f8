// Turning selected words into slots, with a table of values and a preview.
import { $, make } from "./dom.js";
import { keepDraft } from "./draft.js";

// As the server reads a template: a doubled brace, or a slot with its name and perhaps its type.
const PIECE = /\{\{|\}\}|\{\s*([\p{L}\p{M}_][\p{L}\p{M}\p{N}_]*)\s*(?::\s*(\w+)\s*)?\}/gu;
const EXAMPLES = new Map([["date", "2027-05-31"], ["number", "12"]]);
const form = $("#proposal");
const save = keepDraft(form);
const [question, stored] = [$("#template"), $("[name=rows]")];
const rows = JSON.parse(stored.value || "[]");
while (rows.length < Number(form.dataset.rows)) rows.push({});

const pieces = () => [...question.value.matchAll(PIECE)].filter(([, name]) => name);
const slots = () => [...new Set(pieces().map(([, name]) => name))];
const typeOf = (slot) => pieces().find(([, name, type]) => name === slot && type)?.[2];
const valueIn = (row, name) => (Object.hasOwn(row, name) ? row[name] : "");
const selected = () => question.value.slice(question.selectionStart, question.selectionEnd);

function preview() {
  stored.value = JSON.stringify(rows);
  const filled = (row) => question.value.replace(PIECE, (piece, name) => name ? valueIn(row, name) || "…" : piece[0]);
  $("#preview").replaceChildren(...rows.map((row) => make("li", {}, filled(row))));
}

function layOut() {
  const field = (row, number, name) =>
    make("input", {
      value: valueIn(row, name),
      ariaLabel: `${name} ${number + 1}`,
      placeholder: EXAMPLES.get(typeOf(name)) ?? "",
      oninput({ target }) {
        row[name] = target.value;
        preview();
      },
    });
  function cell(row, number, name) {
    const made = make("td", {}, field(row, number, name));
    made.dataset.slot = name; // a narrow screen shows it in place of the column's heading
    return made;
  }
  $("#filling").hidden = !slots().length;
  $("#values").replaceChildren(
    make("tr", {}, ...slots().map((name) => make("th", { scope: "col" }, name))),
    ...rows.map((row, number) => make("tr", {}, ...slots().map((name) => cell(row, number, name)))),
  );
  preview();
}

function makeSlot() {
  const words = selected().trim();
  if (!words || /[{}]/.test(words)) return;
  const wanted = $("#slot-name").value.trim().replace(/[^\p{L}\p{M}\p{N}]+/gu, "_").replace(/^(?=\p{N})/u, "_") ||
    "value";
  let name = wanted;
  for (let number = 2; slots().includes(name); number++) name = `${wanted}${number}`;
  const start = question.selectionStart + selected().indexOf(words);
  question.setRangeText(`{${name}}`, start, start + words.length, "end");
  rows[0][name] = words;
  $("#slot-name").value = "";
  noteSelection();
  layOut();
  save();
}

function noteSelection() {
  const words = selected().trim();
  $("#make-slot").disabled = !words || /[{}]/.test(words);
  $("#make-slot").textContent = $("#make-slot").disabled ? "Make a slot" : `Make “${words.slice(0, 20)}” a slot`;
}

for (const name of ["select", "keyup", "mouseup"]) question.addEventListener(name, noteSelection);
question.addEventListener("input", layOut);
$("#make-slot").onclick = makeSlot;
$("#add-row").onclick = () => {
  rows.push({});
  layOut();
  save();
  $("#values tr:last-child input").focus();
};

// Enter moves on to the next field. Only the button submits, since a proposal cannot be changed afterwards.
form.addEventListener("keydown", (event) => {
  const { key, target, isComposing } = event;
  if (key !== "Enter" || isComposing || !target.matches("input")) return;
  event.preventDefault();
  if (target === $("#slot-name")) return makeSlot();
  const fields = [...form.querySelectorAll("#url, #template, #values input, #add-row")];
  fields.find((field) => target.compareDocumentPosition(field) & Node.DOCUMENT_POSITION_FOLLOWING)?.focus();
});

function showGoal() {
  question.placeholder = $("[name=goal]:checked").dataset.example;
}

form.addEventListener("change", showGoal);
showGoal();
layOut();
