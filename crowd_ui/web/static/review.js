// The step-by-step player, and the review queue's keys.
import { $, place } from "./dom.js";

const steps = [...document.querySelectorAll(".player li button")];
let current = steps.length - 1;

function show(index) {
  current = Math.max(0, Math.min(index, steps.length - 1));
  steps.forEach((step, own) => (step.ariaCurrent = String(own === current)));
  const { picture, box } = steps[current].dataset;
  const size = JSON.parse($(".player").dataset.size);
  $(".player img").src = picture || "data:,";
  $(".player .picture").style.maxWidth = `${size[0]}px`;
  place($(".player .outline"), JSON.parse(box), size);
}

steps.forEach((step, index) => (step.onclick = () => show(index)));
if (steps.length) show(current);

const KEYS = {
  ArrowLeft: () => steps.length && show(current - 1),
  ArrowRight: () => steps.length && show(current + 1),
  a: () => $("[value=accept]")?.click(),
  r: () => $("[name=reason]")?.focus(),
  l: () => $("#later")?.click(),
  u: () => $("[value=undo]")?.click(),
};
addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!Object.hasOwn(KEYS, event.key)) return;
  if (event.repeat && !event.key.startsWith("Arrow")) return; // a held key must not decide the next one too
  event.preventDefault();
  KEYS[event.key]();
});
