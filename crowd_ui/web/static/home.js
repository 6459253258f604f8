// Work comes and goes while a worker looks at the choices, so what the page says is free is kept up to date.
import { $ } from "./dom.js";

const REFRESH_MS = 5000;

async function refresh() {
  if (document.hidden || !$("#offers")) return;
  const address = `${location.pathname}?${new URLSearchParams({ campaign: $("[name=campaign]").value })}`;
  const text = await fetch(address).then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("#offers");
  if (!fresh || fresh.textContent === $("#offers").textContent) return;
  $("#offers").replaceWith(fresh);
  document.querySelectorAll(".flashed").forEach((notice) => notice.remove());
}

setInterval(refresh, REFRESH_MS);
