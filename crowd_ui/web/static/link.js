// The socket to the server's browser. A message is kept until it has been heard, and sent again after a drop.
export function connect(path, { onNote, onFrame, onDrop }) {
  const page = String(crypto.getRandomValues(new Uint32Array(1))[0]);
  let [socket, unheard, number, failures, ended] = [null, [], 0, 0, false];

  function open() {
    socket = new WebSocket(new URL(path, location.href.replace(/^http/, "ws")));
    const own = socket;
    own.onopen = () => {
      failures = 0;
      unheard.forEach((message) => own.send(JSON.stringify(message)));
    };
    own.onmessage = async ({ data }) => {
      if (typeof data !== "string") {
        await onFrame(data).catch(() => {});
        return own.readyState === WebSocket.OPEN && own.send('"seen"');
      }
      const note = JSON.parse(data);
      if (note.type === "heard") unheard = unheard.filter((message) => message.number > note.number);
      ended ||= note.type === "done" || note.type === "closed";
      onNote(note);
    };
    own.onclose = async () => {
      if (ended) return;
      onDrop();
      // If the server is up and refuses the socket, the assignment has ended, and its page says how.
      if (++failures >= 3 && (await fetch(location.href).catch(() => null))?.status < 500) location.reload();
      setTimeout(open, Math.min(200 * 2 ** failures, 3000));
    };
  }
  open();

  return (facts) => {
    const message = { ...facts, page, number: ++number };
    unheard.push(message);
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  };
}
