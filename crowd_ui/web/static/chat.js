// A dialogue's chat, and what a worker is told about their partner.
import { $, make } from "./dom.js";
import { keepDraft } from "./draft.js";

const showLatest = () => ($("#lines").scrollTop = $("#lines").scrollHeight);

export function chat(send) {
  const form = $("#say");
  const save = keepDraft(form);
  const ownSpeaker = form.dataset.speaker;

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!$("#status").hidden) return;
    send({ type: "say", text: form.elements.line.value.toWellFormed() });
    form.elements.line.value = "";
    save();
  });

  function bubble([speaker, text]) {
    const isOwn = speaker === ownSpeaker;
    return make("p", { className: isOwn ? "own" : "" }, make("b", {}, isOwn ? "You: " : "Partner: "), text);
  }

  new ResizeObserver(showLatest).observe($("#lines"));

  return {
    chat({ lines }) {
      $("#lines").replaceChildren(...lines.map(bubble));
      showLatest();
      $("#leaving").hidden = !lines.length;
      $("#skip").hidden = lines.length > 0;
    },
    partner({ text }) {
      Object.assign($("#partner"), { textContent: text, hidden: !text });
      $("#leaving .hint").hidden = Boolean(text);
    },
  };
}
