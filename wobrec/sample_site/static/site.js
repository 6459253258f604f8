const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const iso = (day) => day.toLocaleDateString("sv");

function parts(field) {
  const [shown, sent] = field.querySelectorAll("input");
  const popup = field.querySelector(".popup");
  const open = (items) => {
    popup.replaceChildren(...items);
    popup.hidden = !items.length;
    shown.ariaExpanded = String(!popup.hidden);
  };
  const choose = (text, value) => {
    [shown.value, sent.value] = [text, value];
    open([]);
  };
  document.addEventListener("pointerdown", ({ target }) => field.contains(target) || open([]));
  shown.addEventListener("keydown", ({ key }) => key === "Escape" && open([]));
  return { shown, sent, open, choose };
}

for (const field of document.querySelectorAll(".airport")) {
  const { shown, sent, open, choose } = parts(field);
  let waiting;
  const suggest = async () => {
    const term = shown.value;
    const response = await fetch(`/api/airports?${new URLSearchParams({ q: term, _: Date.now() })}`);
    const airports = response.ok ? await response.json() : [];
    const option = ({ city, code }) => {
      const text = `${city} (${code})`;
      return make("li", { role: "option", textContent: text, onclick: () => choose(text, code) });
    };
    if (term === shown.value) open(airports.map(option));
  };
  shown.addEventListener("input", () => {
    sent.value = "";
    clearTimeout(waiting);
    waiting = setTimeout(suggest, 40);
  });
}

const { shown, sent, open, choose } = parts(document.querySelector(".day"));
const today = new Date();

function showMonth(offset) {
  const first = new Date(today.getFullYear(), today.getMonth() + offset, 1);
  const button = (properties) => make("button", { type: "button", ...properties });
  const days = [];
  for (const day = new Date(first); day.getMonth() === first.getMonth(); day.setDate(day.getDate() + 1)) {
    const [text, value] = [day.toLocaleDateString("en-GB", { dateStyle: "medium" }), iso(day)];
    days.push(button({ textContent: day.getDate(), disabled: value < iso(today), onclick: () => choose(text, value) }));
  }
  days[0].style.gridColumn = ((first.getDay() + 6) % 7) + 1;
  open([
    button({ textContent: "‹", ariaLabel: "Previous month", disabled: !offset, onclick: () => showMonth(offset - 1) }),
    make("strong", { textContent: first.toLocaleDateString("en-GB", { month: "long", year: "numeric" }) }),
    button({ textContent: "›", ariaLabel: "Next month", onclick: () => showMonth(offset + 1) }),
    ...["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"].map((name) => make("small", { textContent: name })),
    ...days,
  ]);
}

shown.addEventListener("click", () => showMonth(0));
shown.addEventListener("input", () => {
  sent.value = shown.value; // a day may also be typed, as YYYY-MM-DD
});
