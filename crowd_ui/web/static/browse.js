// The streamed browser's page.
import { chat } from "./chat.js";
import { $, make, place } from "./dom.js";
import { keepDraft } from "./draft.js";
import { listen } from "./input.js";
import { connect } from "./link.js";
import { picker } from "./picker.js";
import { zoom } from "./zoom.js";

const canvas = $("canvas");
const drives = JSON.parse($("#browser").dataset.drives);
const view = zoom(canvas);
let [latest, frames, cursor] = [null, 0, ""];
let page = { has_page: false, trouble: "" };
let refusal = ""; // why the worker's last action was not carried out

const paint = (picture) => picture && canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);

function status(text, way = "") {
  $("#status").hidden = !text;
  $("#status p").textContent = text;
  Object.assign($("#again"), { hidden: !way, textContent: way });
  showNotice();
}

// Trouble lasts as long as the server reports it, and a refusal until the worker does something else.
function showNotice() {
  const isBrowsing = $("#status").hidden;
  const text = refusal || page.trouble;
  $("#notice").hidden = !text || !isBrowsing;
  $("#notice").classList.toggle("covering", Boolean(page.trouble) && !page.has_page);
  if ($("#refusal").textContent !== text) $("#refusal").textContent = text;
  for (const button of document.querySelectorAll("#pick, #finish")) button.disabled = !page.has_page || !isBrowsing;
}

function showPage(note) {
  const { size, url, loading, tabs, tab, widget } = page = note;
  showNotice();
  if (canvas.width !== size[0] || canvas.height !== size[1]) {
    [canvas.width, canvas.height] = size;
    paint(latest);
    view.fit();
  }
  $("#address").value = url;
  $("#address").classList.toggle("loading", loading);
  cursor = note.cursor;
  canvas.style.cursor = picking.isOpen() ? "crosshair" : drives && !widget ? cursor : "";
  $("#tabs").hidden = tabs.length < 2;
  const button = (textContent, message, className = "") =>
    make("button", { textContent, className, disabled: !drives, onclick: () => send(message) });
  $("#tabs").replaceChildren(
    ...tabs.map((each, index) =>
      button(
        each.replace(/^\w+:\/\//, "") || "New tab",
        { type: "switch_tab", tab: index },
        index === tab ? "main" : "",
      )
    ),
    button("Close this tab", { type: "close_tab" }),
  );
  place($("#widget"), widget?.box, size);
  $("#widget").style.fontSize = `${1300 / size[0]}cqw`;
  $("#widget").replaceChildren(...(widget?.cells ?? []).map(([textContent, box, className]) => {
    const cell = make("div", { textContent, className });
    place(cell, box, widget.box.slice(2));
    return cell;
  }));
}

function resume() {
  picking.show(null);
  canvas.style.cursor = cursor;
  paint(latest);
}

const NOTES = {
  page: showPage,
  status({ text }) {
    refusal = "";
    status(text);
    resume();
  },
  async still({ picture, nodes }) {
    const image = make("img", { src: `data:image/jpeg;base64,${picture}` });
    await image.decode();
    picking.show(nodes);
    canvas.style.cursor = "crosshair";
    paint(image);
  },
  chosen: (note) => picking.chosen(note),
  refused({ text }) {
    refusal = text;
    showNotice();
    resume();
  },
  closed: ({ text, is_saved }) => status(text, is_saved ? "Go on" : "Start again"),
  done: () => location.reload(),
};

const post = connect($("#browser").dataset.stream, {
  onNote: (note) => NOTES[note.type]?.(note),
  async onFrame(data) {
    const own = ++frames;
    const picture = await createImageBitmap(data);
    if (own < (latest?.number ?? 0)) return picture.close();
    latest?.close();
    latest = Object.assign(picture, { number: own });
    if (!picking.isOpen()) paint(latest);
  },
  onDrop: () => status("The connection dropped. Reconnecting…"),
});

function send(message) {
  const isHover = message.type === "pointer" && !message.buttons && !message.wheel;
  if (refusal && !isHover) {
    refusal = "";
    showNotice();
  }
  post(message);
}

const picking = picker(canvas, send);
if ($("#say")) Object.assign(NOTES, chat(send));
if ($("#problem")) keepDraft($("#problem"));
if (drives) listen(canvas, $("#keys"), (message) => picking.isOpen() || send(message), view.pan);
for (const button of document.querySelectorAll("[data-send]")) {
  const isRepeatable = ["back", "forward"].includes(button.dataset.send);
  button.onclick = ({ detail }) => (detail < 2 || isRepeatable) && send({ type: button.dataset.send });
}
$("#report")?.addEventListener("click", () => {
  $("#reporting").open = true;
  $("[name=problem][value=broken]").click();
  $("#note").focus();
});
$("#answering")?.addEventListener("submit", (event) => {
  event.preventDefault();
  send({ type: "answer", text: event.target.elements.answer.value });
});
$("#resume").onclick = resume;
$("#again").onclick = () => location.reload();
