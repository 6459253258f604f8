// Turning selected words into slots, with a table of values and a preview.
import { $, make } from "./dom.js";

const SLOT = /\{([\p{L}_][\p{L}\p{N}_]*)\}/gu;
const [question, stored] = [$("#template"), $("[name=rows]")];
const rows = JSON.parse(stored.value || "[]");
while (rows.length < Number($("#proposal").dataset.rows)) rows.push({});

const slots = () => [...new Set([...question.value.matchAll(SLOT)].map(([, name]) => name))];
const valueIn = (row, name) => (Object.hasOwn(row, name) ? row[name] : "");
const selected = () => question.value.slice(question.selectionStart, question.selectionEnd);

function preview() {
  stored.value = JSON.stringify(rows);
  $("#preview").replaceChildren(
    ...rows.map((row) => make("li", {}, question.value.replace(SLOT, (_, name) => valueIn(row, name) || "…"))),
  );
}

function layOut() {
  const field = (row, number, name) =>
    make("input", {
      value: valueIn(row, name),
      ariaLabel: `${name} ${number + 1}`,
      oninput({ target }) {
        row[name] = target.value;
        preview();
      },
    });
  $("#filling").hidden = !slots().length;
  $("#values").replaceChildren(
    make("tr", {}, ...slots().map((name) => make("th", { scope: "col" }, name))),
    ...rows.map((row, number) => make("tr", {}, ...slots().map((name) => make("td", {}, field(row, number, name))))),
  );
  preview();
}

function makeSlot() {
  const words = selected().trim();
  if (!words || /[{}]/.test(words)) return;
  const wanted = $("#slot-name").value.trim().replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^(?=\p{N})/u, "_") || "value";
  let name = wanted;
  for (let number = 2; slots().includes(name); number++) name = `${wanted}${number}`;
  const start = question.selectionStart + selected().indexOf(words);
  question.setRangeText(`{${name}}`, start, start + words.length, "end");
  rows[0][name] = words;
  $("#slot-name").value = "";
  noteSelection();
  layOut();
}

function noteSelection() {
  const words = selected().trim();
  $("#make-slot").disabled = !words || /[{}]/.test(words);
  $("#make-slot").textContent = $("#make-slot").disabled ? "Make a slot" : `Make “${words.slice(0, 20)}” a slot`;
}

for (const name of ["select", "keyup", "mouseup"]) question.addEventListener(name, noteSelection);
question.addEventListener("input", layOut);
$("#make-slot").onclick = makeSlot;
$("#slot-name").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  makeSlot();
});
$("#add-row").onclick = () => {
  rows.push({});
  layOut();
};
layOut();
