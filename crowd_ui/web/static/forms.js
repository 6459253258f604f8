// What holds for every form: it is sent once, however it is clicked.
const RESEND_MS = 1500;
let sentAt = -Infinity;

// The second click of a double click may even land on the next page, on whatever is there.
let hasHadFirstClick = false;
addEventListener("click", (event) => {
  if (event.detail <= 1) {
    hasHadFirstClick = true;
    return;
  }
  const button = event.target.closest?.("button");
  const submits = button?.form && button.type === "submit";
  if (submits || !hasHadFirstClick) event.preventDefault();
}, { capture: true });

addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  if (event.timeStamp - sentAt < RESEND_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
addEventListener("pageshow", () => (sentAt = -Infinity));
