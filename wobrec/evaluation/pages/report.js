// Filters a page's list, and shows one step of an episode at a time. Pictures are stored once, and shown by number.
const pictures = new Map(
  [...document.querySelectorAll("[data-jpeg]")].map(({ dataset }) => [dataset.picture, dataset.jpeg]),
);

/** A mark over the picture, placed in the pixels of a screen of this size. */
function mark(kind, screen, [x, y, width, height]) {
  const element = document.createElement("i");
  element.className = kind;
  element.style.left = `${100 * x / screen.width}%`;
  element.style.top = `${100 * y / screen.height}%`;
  if (kind === "outline") {
    element.style.width = `${100 * width / screen.width}%`;
    element.style.height = `${100 * height / screen.height}%`;
  }
  return element;
}

function addPlayer(episode) {
  const slider = episode.querySelector("input");
  const image = episode.querySelector("img");
  const moments = [...episode.querySelectorAll("li")];
  const show = () => {
    const now = moments[slider.valueAsNumber];
    const marks = JSON.parse(now.dataset.marks);
    for (const moment of moments) moment.classList.toggle("now", moment === now);
    episode.querySelector("figcaption").textContent = now.dataset.url;
    image.src = `data:image/jpeg;base64,${pictures.get(now.dataset.picture)}`;
    image.parentElement.style.setProperty("--shape", marks.width / marks.height);
    image.parentElement.replaceChildren(
      image,
      ...marks.boxes.map((box) => mark("outline", marks, box)),
      ...marks.points.map((point) => mark("point", marks, point)),
    );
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

function filter() {
  const chosen = document.querySelector("[name=kind]:checked");
  const sought = document.querySelector("[type=search]").value.trim().toLowerCase();
  const items = [...document.querySelectorAll("[data-kinds]")];
  for (const item of items) {
    const isOfKind = item.dataset.kinds.split(" ").includes(chosen.value);
    item.hidden = !isOfKind || !item.querySelector(".about").textContent.toLowerCase().includes(sought);
  }
  document.querySelector("#meaning").textContent = chosen.dataset.meaning;
  document.querySelector("#nothing").hidden = items.some((item) => !item.hidden);
}

/** A comparison links to an episode by its id. */
function openLinkedEpisode() {
  const episode = document.getElementById(location.hash.slice(1));
  if (episode) episode.open = true;
}

document.querySelectorAll("details").forEach(addPlayer);
document.querySelector(".filters").addEventListener("input", filter);
addEventListener("pageshow", filter); // going back restores the filters' values, with no input event
addEventListener("hashchange", openLinkedEpisode);
openLinkedEpisode();
