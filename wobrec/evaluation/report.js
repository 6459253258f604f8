// Shows one step of an episode at a time. Pictures are stored once, and shown by number.
const pictures = new Map(
  [...document.querySelectorAll("[data-jpeg]")].map(({ dataset }) => [dataset.picture, dataset.jpeg]),
);

for (const episode of document.querySelectorAll("details")) {
  const slider = episode.querySelector("input");
  const moments = [...episode.querySelectorAll("li")];
  const show = () => {
    moments.forEach((moment, place) => moment.classList.toggle("now", place === slider.valueAsNumber));
    episode.querySelector("img").src = `data:image/jpeg;base64,${pictures.get(moments[slider.value].dataset.picture)}`;
  };
  slider.addEventListener("input", show);
  episode.addEventListener("toggle", show);
  moments.forEach((moment, place) =>
    moment.addEventListener("click", () => {
      slider.value = place;
      show();
    })
  );
}

document.querySelector("select").addEventListener("change", ({ target }) => {
  for (const episode of document.querySelectorAll("details")) {
    episode.hidden = !episode.classList.contains(target.value);
  }
});
