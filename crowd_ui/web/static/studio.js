// The studio's pages: showing that long work is under way.
import { $ } from "./dom.js";

const POLL_MS = 700;

function showBusy(form, isBusy) {
  form.querySelector(".meanwhile").hidden = !isBusy;
  form.querySelector("button").disabled = isBusy;
}

for (const form of document.querySelectorAll("form:has(.meanwhile)")) {
  // By then, forms.js has said whether the form goes.
  form.addEventListener("submit", (event) => setTimeout(() => showBusy(form, !event.defaultPrevented)));
  addEventListener("pageshow", () => showBusy(form, false));
}

$("#expect")?.addEventListener("input", ({ target }) => target.value && $("[name=goal][value=expect]").click());

async function follow(card) {
  const bar = card.querySelector("progress");
  const line = card.querySelector("[role=status]");
  try {
    const response = await fetch(card.dataset.progress);
    const { state, text, done, total } = response.ok ? await response.json() : {};
    if (state !== "running") return location.reload();
    line.textContent = text;
    if (total) Object.assign(bar, { max: total, value: done });
  } catch {
    line.textContent = "The server does not answer. Trying again…";
  }
  setTimeout(follow, POLL_MS, card);
}

if ($("#running")) follow($("#running"));
