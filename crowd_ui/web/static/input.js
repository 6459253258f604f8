// The worker's pointer, keyboard, clipboard and input method, as messages.
const MOVE_MS = 25;
const TAP_PIXELS = 8;
const SILENT = new Set(["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "Dead", "Process", "Unidentified"]);

// Where an event is on the remote screen, at any zoom and pixel ratio.
export function pointOf({ clientX, clientY }, canvas) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return { x: (clientX - left) / width * canvas.width, y: (clientY - top) / height * canvas.height };
}

// `pan` moves a zoomed view, and returns the distance that is left for the site to scroll.
export function listen(canvas, keys, send, pan) {
  let [timer, pending, touch, escaped] = [0, null, null, false];
  const pointer = (event, more = {}) => ({
    type: "pointer",
    ...pointOf(event, canvas),
    buttons: event.buttons & 3,
    ...more,
  });
  const now = (message) => {
    pending = null;
    send(message);
  };

  const scroll = (event, dx, dy) => {
    const wheel = pan(dx, dy);
    if (wheel.some(Boolean)) now(pointer(event, { buttons: 0, wheel }));
  };

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    touch = event.pointerType === "touch" ? { start: event, last: event, moved: false } : null;
    if (touch) event.preventDefault();
  });
  canvas.addEventListener("pointermove", (event) => {
    if (touch) { // a finger scrolls
      const { last } = touch;
      touch.moved ||= Math.hypot(event.clientX - touch.start.clientX, event.clientY - touch.start.clientY) > TAP_PIXELS;
      touch.last = event;
      return touch.moved && scroll(touch.start, last.clientX - event.clientX, last.clientY - event.clientY);
    }
    pending = pointer(event);
    timer ||= setTimeout(() => {
      timer = 0;
      if (pending) now(pending);
    }, MOVE_MS);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (touch && !touch.moved) {
      [1, 0].forEach((buttons) => now(pointer(event, { buttons })));
      keys.focus({ preventScroll: true });
    }
    touch = null;
  });
  for (const name of ["mousedown", "mouseup"]) {
    canvas.addEventListener(name, (event) => {
      event.preventDefault();
      // An input method shows its choices beside this field.
      Object.assign(keys.style, { left: `${event.offsetX}px`, top: `${event.offsetY}px` });
      keys.focus({ preventScroll: true });
      now(pointer(event, { clicks: Math.min(event.detail || 1, 3) }));
    });
  }
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey) return; // zooming
    event.preventDefault();
    const unit = [1, 16, canvas.height][event.deltaMode];
    scroll(event, event.deltaX * unit, event.deltaY * unit);
  }, { passive: false });

  keys.addEventListener("keydown", (event) => {
    const { key } = event;
    const graph = event.getModifierState("AltGraph");
    const shortcut = (event.ctrlKey || event.metaKey) && !graph;
    if (event.isComposing || SILENT.has(key) || (shortcut && "v+-=0".includes(key.toLowerCase()))) return;
    event.preventDefault();
    if (key === "Escape" && escaped) keys.blur();
    escaped = key === "Escape";
    const named = [...key].length > 1;
    const held = [
      shortcut && "Control",
      event.shiftKey && (named || shortcut) && "Shift",
      event.altKey && named && "Alt",
    ];
    send({ type: "key", text: key, held: held.filter(Boolean) });
  });
  const flush = (event) => {
    if (event.isComposing || !keys.value) return;
    send({ type: "text", text: keys.value.slice(0, 10000).toWellFormed() });
    keys.value = "";
  };
  keys.addEventListener("input", flush);
  keys.addEventListener("compositionend", flush);
}
