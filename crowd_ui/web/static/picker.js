// Choosing an element on a still picture. The server has sent every box, so hovering needs no round trip.
import { $, place } from "./dom.js";
import { pointOf } from "./input.js";

export function picker(canvas, send) {
  let nodes = null;
  let trail = []; // the clicked element, and each wider one after it
  const size = () => [canvas.width, canvas.height];
  const parentOf = (node) => nodes.find(({ uid }) => uid === node.parent);

  function under(event) {
    const { x, y } = pointOf(event, canvas);
    const holds = ({ box: [left, top, width, height] }) =>
      x >= left && x <= left + width && y >= top && y <= top + height;
    const area = ({ box }) => box[2] * box[3];
    return nodes.filter((node) => node.open && holds(node)).reduce(
      (best, node) => (best && area(best) < area(node) ? best : node),
      null,
    );
  }

  function choose(newTrail) {
    trail = newTrail;
    const node = trail.at(-1);
    place($("#outline"), node?.box, size());
    $("#chosen").value = node ? "…" : "Click the answer.";
    $("#confirm").disabled = true;
    $("#wider").disabled = !node || !parentOf(node);
    $("#narrower").disabled = !node || (trail.length < 2 && !childOf(node));
    if (node) send({ type: "choose", text: node.uid });
  }
  const childOf = (node) => nodes.find(({ parent }) => parent === node.uid);

  function show(given) {
    nodes = given?.map(([uid, parent, box, , open]) => ({ uid, parent, box, open }));
    $("#picking").hidden = !nodes;
    $("#browsing").hidden = Boolean(nodes);
    $("#screen").classList.toggle("picking", Boolean(nodes));
    $("#hovered").hidden = true;
    choose([]);
  }

  canvas.addEventListener("mousemove", (event) => nodes && place($("#hovered"), under(event)?.box, size()));
  canvas.addEventListener("click", (event) => nodes && under(event) && choose([under(event)]));
  $("#wider").onclick = () => choose([...trail, parentOf(trail.at(-1))]);
  $("#narrower").onclick = () => choose(trail.length > 1 ? trail.slice(0, -1) : [childOf(trail[0])]);
  $("#confirm").onclick = () => send({ type: "finish", text: trail.at(-1).uid });

  return {
    show,
    isOpen: () => Boolean(nodes),
    chosen({ uid, text }) {
      if (uid !== trail.at(-1)?.uid) return;
      $("#chosen").value = `Answer: ${text}`;
      $("#confirm").disabled = false;
    },
  };
}
