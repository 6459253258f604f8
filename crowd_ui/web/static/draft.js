// Keeps a form on the server as it is filled in. What the server has not confirmed yet is also kept in this tab,
// because a reload can overtake it.
const PAUSE_MS = 300;
const RETRY_MS = 3000;

// Returns a function to call after a script has changed one of the form's fields.
export function keepDraft(form) {
  const address = form.dataset.draft;
  const key = `${address} ${form.elements.campaign?.value} ${form.elements.try?.value}`;
  const state = form.querySelector(".draft-state");
  let isSending = false;

  function restore(saved) {
    for (const field of form.querySelectorAll("[name]:not([name=csrf])")) {
      if (field.type === "radio" || field.type === "checkbox") field.checked = saved.get(field.name) === field.value;
      else if (saved.has(field.name)) field.value = saved.get(field.name);
    }
  }

  function post(fields) {
    const body = new URLSearchParams(fields);
    body.set("csrf", form.elements.csrf.value);
    return fetch(address, { method: "POST", body, keepalive: true }).then(({ ok }) => ok, () => false);
  }

  async function sendChanges() {
    isSending = true;
    for (let fields; (fields = sessionStorage.getItem(key)) !== null;) {
      const isStored = await post(fields);
      const isLatest = sessionStorage.getItem(key) === fields;
      if (isStored && isLatest) sessionStorage.removeItem(key);
      if (state && isLatest) state.textContent = isStored ? "Draft saved" : "Not saved yet. Keep this tab open.";
      await new Promise((resolve) => setTimeout(resolve, isStored ? PAUSE_MS : RETRY_MS));
    }
    isSending = false;
  }

  function save() {
    const fields = new URLSearchParams(new FormData(form));
    fields.delete("csrf");
    sessionStorage.setItem(key, fields);
    if (state) state.textContent = "Saving…";
    document.querySelector("#error")?.remove(); // it was about what the form held before
    if (!isSending) sendChanges();
  }

  if (sessionStorage.getItem(key) !== null) {
    restore(new URLSearchParams(sessionStorage.getItem(key)));
    sendChanges();
  }
  // A page that answers a refused form would otherwise post it again when it is reloaded.
  history.replaceState(null, "", location.href);
  form.addEventListener("input", save);
  form.addEventListener("submit", () => sessionStorage.removeItem(key));
  addEventListener("pagehide", () => {
    if (sessionStorage.getItem(key) !== null) post(sessionStorage.getItem(key));
  });
  return save;
}
