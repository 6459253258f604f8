// How large the remote screen is shown. Where it is larger than its place on the page, that place scrolls.
import { $ } from "./dom.js";

const UNREADABLE = 0.5; // a screen that fits only at a smaller scale starts at READABLE
const READABLE = 0.8;
const LARGEST = 2;
const STEP = 1.25;
const LEAST_HEIGHT = 300;

export function zoom(canvas) {
  const viewport = $("#viewport");
  let chosen = null; // a scale, once the worker has asked for one
  let scale = 1;

  function room() {
    const top = viewport.getBoundingClientRect().top + scrollY;
    const isChatBelow = $(".chat")?.offsetTop > top;
    return Math.max(LEAST_HEIGHT, innerHeight - top - (isChatBelow ? 220 : 56));
  }

  function fit() {
    const height = room();
    const byWidth = $("#browser").clientWidth / canvas.width;
    const whole = Math.min(1, byWidth, height / canvas.height);
    const usual = byWidth < UNREADABLE ? READABLE : Math.max(whole, Math.min(byWidth, UNREADABLE));
    scale = Math.min(LARGEST, Math.max(whole, chosen ?? usual));
    const width = `${Math.floor(canvas.width * scale)}px`;
    $("#screen").style.width = width;
    $("#frame").style.maxWidth = width;
    viewport.style.maxHeight = `${Math.ceil(height)}px`;
    viewport.classList.toggle("zoomed", scale > whole);
    $("#zoom-out").disabled = scale <= whole;
    $("#zoom-in").disabled = scale >= LARGEST;
  }

  function change(factor) {
    const before = scale;
    const { scrollLeft, scrollTop } = viewport;
    chosen = scale * factor;
    fit();
    viewport.scrollTo(scrollLeft * scale / before, scrollTop * scale / before);
  }

  // Moves the view over the remote screen by pixels of this page. Returns how far the site itself should scroll.
  function pan(dx, dy) {
    const { scrollLeft, scrollTop } = viewport;
    viewport.scrollBy(dx, dy);
    const left = [dx - (viewport.scrollLeft - scrollLeft), dy - (viewport.scrollTop - scrollTop)];
    return left.map((distance) => (Math.abs(distance) < 1 ? 0 : distance / scale));
  }

  $("#zoom-in").onclick = () => change(STEP);
  $("#zoom-out").onclick = () => change(1 / STEP);
  addEventListener("resize", fit);
  fit();
  return { fit, pan };
}
