// What holds for every form: it is sent once, however it is clicked.
const RESEND_MS = 1500;
let sentAt = -Infinity;

// The second click of a double click may even land on the next page.
addEventListener("click", (event) => {
  const button = event.target.closest?.("button");
  if (event.detail > 1 && button?.form && button.type === "submit") event.preventDefault();
}, { capture: true });

addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (event.timeStamp - sentAt < RESEND_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
addEventListener("pageshow", () => (sentAt = -Infinity));
