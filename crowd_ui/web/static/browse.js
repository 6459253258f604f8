// The streamed browser's page.
import { $, make, place } from "./dom.js";
import { listen } from "./input.js";
import { connect } from "./link.js";
import { picker } from "./picker.js";

const canvas = $("canvas");
const drives = JSON.parse($("#browser").dataset.drives);
let [latest, frames, cursor] = [null, 0, ""];

const paint = (picture) => picture && canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);

function status(text, canRestart = false) {
  $("#status").hidden = !text;
  $("#status p").textContent = text;
  $("#again").hidden = !canRestart;
}

// As large as fits the window, and never larger than the real thing.
function fit() {
  const room = Math.max(360, innerHeight - $("#screen").getBoundingClientRect().top - scrollY - 56);
  $("#screen").style.maxWidth = `${Math.min(canvas.width, room * canvas.width / canvas.height)}px`;
}

function showPage({ size, url, loading, tabs, tab, widget, ...note }) {
  if (canvas.width !== size[0] || canvas.height !== size[1]) {
    [canvas.width, canvas.height] = size;
    paint(latest);
    fit();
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
    Object.assign($("#refusal"), { textContent: text, hidden: false }).scrollIntoView({ block: "nearest" });
    resume();
  },
  chat({ lines }) {
    $("#lines").replaceChildren(
      ...lines.map(([speaker, text]) => make("p", { className: speaker }, make("b", {}, `${speaker}: `), text)),
    );
    $("#lines").scrollTop = $("#lines").scrollHeight;
    $("#leave").hidden = !lines.length;
  },
  closed: ({ text }) => status(text, true),
  done: () => location.reload(),
};

const send = connect($("#browser").dataset.stream, {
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
const picking = picker(canvas, send);

if (drives) listen(canvas, $("#keys"), (message) => picking.isOpen() || send(message));
for (const button of document.querySelectorAll("[data-send]")) {
  button.onclick = () => send({ type: button.dataset.send });
}
$("#pick")?.addEventListener("click", () => {
  $("#refusal").hidden = true;
  send({ type: "pick" });
});
$("#resume").onclick = resume;
$("#again").onclick = () => location.reload();
$("#say")?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!$("#status").hidden) return;
  send({ type: "say", text: $("#say input").value.toWellFormed() });
  event.target.reset();
});
addEventListener("resize", fit);
fit();
