// Reports input to the recorder. It only listens: the page stays as it is.
(() => {
  if (wobrec.watching) return;
  wobrec.watching = true;
  const { describe, parentOf, textOf } = wobrec;
  const ACTIONABLE =
    "a[href], button, input, select, textarea, label, summary, [role=button], [role=link], [role=option], [role^=menuitem], [role=tab], [role=checkbox], [role=radio], [role=switch], [role=treeitem]";
  const DECORATION = "b, i, u, em, strong, mark, small, svg, svg *";
  const CLICKED = wobrec.words("checkbox radio submit button reset image");
  const SET_DIRECTLY = wobrec.words("date time month week datetime-local color range select-one select-multiple");
  const LEAVING_KEYS = wobrec.words("Home ArrowLeft ArrowUp PageUp");
  const INSERTIONS = wobrec.words("insertText insertFromPaste");
  const UPLOAD_LIMIT = 20 * 2 ** 20;
  const VALUE_LIMIT = 500;
  const DAY_CELL_LIMIT = 40; // an element with more text is no day of a calendar
  const TINY_PIXELS = 4;
  const MOVE_INTERVAL = 50; // milliseconds between reports of moves within one element

  const now = () => (performance.timeOrigin + performance.now()) / 1000;
  const report = (type, facts, at = now()) => wobrecReport(JSON.stringify({ type, at, ...facts }));
  const on = (name, listener) =>
    wobrec.listen(name, (event) => listener(event, wobrec.targetOf(event)), { capture: true, passive: true });
  const trusted = (name, listener) => on(name, (event, target) => event.isTrusted && listener(event, target));

  const ids = new WeakMap();
  const idOf = (element) => {
    if (!ids.has(element)) ids.set(element, crypto.getRandomValues(new Uint32Array(1))[0]);
    return ids.get(element);
  };

  // Controls whose value is no longer the first one seen, hidden ones that a picker filled in included.
  const firstValues = new WeakMap();
  function valueOf(control) {
    const isUnchecked = control.matches("[type=checkbox], [type=radio]") && !control.checked;
    return isUnchecked ? "" : control.value;
  }
  const edited = () =>
    [...document.querySelectorAll("input[name], select[name], textarea[name]")].flatMap((control) => {
      if (!firstValues.has(control)) firstValues.set(control, valueOf(control));
      return firstValues.get(control) === valueOf(control)
        ? []
        : [[control.name, valueOf(control).slice(0, VALUE_LIMIT)]];
    });
  const about = (element) => ({ element: describe(element), id: idOf(element), edited: edited() });
  on("focusin", edited);

  // What a click was meant for: the button, and not the icon inside it.
  function intended(target) {
    const actionable = target.closest(ACTIONABLE);
    if (actionable) return actionable;
    let element = target;
    while (element.matches(DECORATION) && parentOf(element) !== document.body) element = parentOf(element);
    return element;
  }

  // Code editors type into a tiny, invisible textarea whose value says nothing about the document.
  function isOpaque(element) {
    if (!element.matches?.("input, textarea")) return true;
    const holder = element.parentElement?.getBoundingClientRect();
    const clipped = holder && Math.min(holder.width, holder.height) < TINY_PIXELS &&
      getComputedStyle(element.parentElement).overflow === "hidden";
    const { width, height } = element.getBoundingClientRect();
    return element.localName === "textarea" &&
      (clipped || Math.min(width, height) < TINY_PIXELS || getComputedStyle(element).opacity === "0");
  }
  const takesText = (element) => element.matches?.(":read-write") && !SET_DIRECTLY.has(element.type);
  const isEditor = (element) => takesText(element) || Boolean(element.editContext) || element.role === "textbox";

  const point = ({ clientX, clientY, buttons }) => ({ x: clientX, y: clientY, buttons });
  function cursorOver(element) {
    const shape = getComputedStyle(element).cursor.split(", ").at(-1);
    return shape === "auto" && takesText(element) ? "text" : shape;
  }
  let lastMove = 0;
  let lastOver = null;
  trusted("pointermove", (event, target) => {
    if (target === lastOver && event.timeStamp - lastMove < MOVE_INTERVAL) return;
    report("move", { ...point(event), entered: target !== lastOver, cursor: cursorOver(target) });
    lastMove = event.timeStamp;
    lastOver = target;
  });
  trusted("pointerdown", (event, target) => {
    const element = intended(target);
    const { x, y, width, height } = element.getBoundingClientRect();
    const within = [(event.clientX - x) / (width || 1), (event.clientY - y) / (height || 1)];
    const native = element.matches("select, [type=file], [type=range], [type=color], html") ||
      element.control?.type === "file";
    const date = element.textContent.length < DAY_CELL_LIMIT ? wobrec.dateOf(element) : null;
    report("down", { ...point(event), ...about(element), within, native, date, button: event.button });
  });
  trusted("pointerup", (event) => report("up", point(event)));
  trusted("dragend", (event) => report("up", point(event)));
  trusted("dblclick", () => report("double", {}));
  trusted("wheel", (event) => report("wheel", { ...point(event), dx: event.deltaX, dy: event.deltaY }));
  on("click", (event, target) => event.isTrusted || report("scripted_click", about(intended(target))));

  // The field in which a key has sent the caret to the end. In an empty one, nothing else shows that.
  let caretAtEndOf = null;
  function followCaret({ key, shiftKey, ctrlKey, metaKey }, target) {
    const goesToEnd = key === "End" || (metaKey && (key === "ArrowRight" || key === "ArrowDown"));
    const selectsAll = (ctrlKey || metaKey) && key.toLowerCase() === "a";
    if (goesToEnd && !shiftKey) caretAtEndOf = target;
    else if (selectsAll || LEAVING_KEYS.has(key)) caretAtEndOf = null;
  }
  trusted("pointerdown", () => caretAtEndOf = null);
  trusted("focusout", () => caretAtEndOf = null);

  trusted("keydown", (event, target) => {
    followCaret(event, target);
    isInputReported = false;
    const modifiers = ["Control", "Alt", "Meta", "Shift"].filter((name) => event.getModifierState(name));
    const field = takesText(target) && !isOpaque(target);
    const submits = field && target.localName === "input" && Boolean(target.form);
    const facts = { key: event.key, modifiers, field, submits, native: SET_DIRECTLY.has(target.type) };
    const editor = !field && isEditor(target);
    report("keydown", { ...facts, ...about(target), editor, multiline: target.localName === "textarea" });
  });
  trusted("keyup", (event) => report("keyup", { key: event.key }));

  let replacesAll = false;
  let wasEmpty = false;
  let earlier = null;
  let isInputReported = false; // the events that may follow for the same text add nothing
  // The text that a field held before this input, in three parts: ahead of the selection, in it, and after it.
  function partsBefore(field) {
    if (earlier?.field !== field) return null;
    const { value, start } = earlier;
    // E-mail and number fields keep their selection to themselves.
    if (start === null) return caretAtEndOf === field ? [value, "", ""] : ["", value, ""];
    const end = Math.max(earlier.end, value.length - (field.value.length - field.selectionEnd));
    return [value.slice(0, start), value.slice(start, end), value.slice(end)];
  }
  function noteSelection(editor) {
    wasEmpty = editor.isContentEditable && !textOf(editor);
    replacesAll = editor.isContentEditable && textOf(editor) === wobrec.squeeze(getSelection().toString());
  }
  function reportInput(target, facts, at = now()) {
    report("input", { ...about(target), replacesAll, wasEmpty, atEnd: caretAtEndOf === target, ...facts }, at);
  }
  // Many editors cancel these events and change the document themselves, so that no input event follows.
  function reportInsertion(editor, value, pasted) {
    if (value) reportInput(editor, { value, pasted, opaque: true, composing: false });
    isInputReported = Boolean(value);
  }
  trusted("paste", (event, target) => {
    if (!isEditor(target) || !isOpaque(target)) return;
    noteSelection(target);
    reportInsertion(target, event.clipboardData.getData("text/plain"), true);
  });
  trusted("beforeinput", (event, target) => {
    const { value, selectionStart: start, selectionEnd: end } = target;
    earlier = target.matches?.("input, textarea") && target.type !== "password"
      ? { field: target, value, start, end }
      : null;
    if (event.inputType === "insertFromPaste" && isInputReported) return;
    isInputReported = false;
    noteSelection(target);
    if (INSERTIONS.has(event.inputType) && !event.isComposing && isOpaque(target)) {
      reportInsertion(target, insertedBy(event), event.inputType === "insertFromPaste");
    }
  });
  const insertedBy = (event) => event.data ?? event.dataTransfer?.getData("text/plain") ?? null;

  const read = (file) =>
    new Promise((resolve) => {
      const reader = Object.assign(new FileReader(), {
        onloadend: () => resolve({ name: file.name, type: file.type, base64: reader.result?.split(",")[1] ?? "" }),
      });
      reader.readAsDataURL(file.size > UPLOAD_LIMIT ? new Blob() : file);
    });
  let lastUpload = null;
  async function reportUpload(event, input) {
    if (event === lastUpload) return;
    lastUpload = event;
    const at = now();
    report("upload", { ...about(input), scripted: !event.isTrusted }, at);
    report("uploaded", { uploads: await Promise.all([...input.files].map(read)) }, at);
  }
  // The window hears nothing from an input that is not in the document.
  wobrec.watchFileInput = (input) => input.addEventListener("input", (event) => reportUpload(event, input));

  on("input", (event, target) => {
    const at = now();
    const scripted = !event.isTrusted;
    if (target.type === "file") {
      reportUpload(event, target);
    } else if (SET_DIRECTLY.has(target.type)) {
      const options = [...(target.selectedOptions ?? [])];
      const joined = (key) => options.map((option) => option[key]).join("\n");
      report("change", {
        ...about(target),
        scripted,
        value: target.options ? joined("value") : target.value,
        label: joined("label"),
      }, at);
    } else if (!scripted && !CLICKED.has(target.type) && target instanceof Element) {
      const opaque = isOpaque(target);
      const value = opaque ? insertedBy(event) : target.value;
      const facts = { value, opaque, before: partsBefore(target), composing: event.isComposing };
      if (!(opaque && isInputReported)) reportInput(target, facts, at);
      earlier = null;
    }
  });
  trusted("compositionend", (event, target) => {
    if (isOpaque(target)) reportInput(target, { value: event.data, opaque: true, composing: false });
  });
})();
