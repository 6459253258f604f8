// The page-side half of steps. Each function returns {error} when the step is impossible.
(() => {
  if (wobrec.aim) return;
  const { elementOf, elementAt, contains, isShown, squeeze, textOf } = wobrec;
  const SET_DIRECTLY = wobrec.words("date time month week datetime-local color range");
  // Where to try clicking, as fractions of an element's width and height.
  const SPOTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.15], [0.5, 0.85], [0.05, 0.1], [0.95, 0.9]];
  const NO_PLACE = "does not hold the text at which the demonstration made its edit";

  // Tells the page that a value has changed.
  const announce = (element) => {
    element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    element.dispatchEvent(new Event("change", { bubbles: true }));
  };
  // Makes an action on an element into one on a uid, which is refused if the element is gone or disabled.
  const enabled = (action) => (uid, ...rest) => {
    const element = elementOf(uid);
    if (!element) return { error: "is no longer on the page" };
    return element.matches(":disabled") ? { error: "is disabled" } : (action(element, ...rest) ?? {});
  };

  // A point of the element that nothing covers, or null.
  function clearSpot(element, preferred) {
    for (const box of element.getClientRects()) {
      for (const [across, down] of preferred ? [preferred, ...SPOTS] : SPOTS) {
        const point = [box.x + box.width * across, box.y + box.height * down];
        const top = elementAt(...point);
        if (top && (contains(element, top) || top.closest("label")?.control === element)) return point;
      }
    }
    return null;
  }

  wobrec.has = (uid) => Boolean(elementOf(uid));
  wobrec.describeUid = (uid) => wobrec.describe(elementOf(uid));
  wobrec.uidAt = (x, y) => {
    const scale = globalThis.visualViewport?.scale ?? 1;
    const element = elementAt(x / scale, y / scale);
    return element && wobrec.handleOf(element);
  };

  // Scrolls until a click can reach the target, and returns the point. A hidden control is clicked by its label.
  wobrec.aim = enabled((target, preferred, inFrame) => {
    if (target.localName === "option" && !isShown(target)) return { option: true };
    const element = isShown(target) && clearSpot(target, preferred)
      ? target
      : ([...(target.labels ?? [])].find(isShown) ?? target);
    if (!isShown(element)) return { error: "is not visible" };
    let point = inFrame ? null : clearSpot(element, preferred);
    const scrolled = !point;
    for (const block of ["nearest", "center", "end"]) {
      if (point) break;
      element.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      point = clearSpot(element, preferred);
    }
    if (point) {
      const scale = inFrame ? 1 : visualViewport.scale;
      return { point: point.map((length) => length * scale), scrolled };
    }
    const { x, y, width, height } = element.getBoundingClientRect();
    const top = elementAt(x + width / 2, y + height / 2);
    return top
      ? { error: `is covered by <${top.localName}>`, covered: true }
      : { error: "cannot be brought into view" };
  });

  // The option with this value, or else with this label, or else the only one whose label shows these words.
  function optionNamed(options, text) {
    const exact = options.find((option) => option.value === text) ??
      options.find((option) => squeeze(option.label).toLowerCase() === squeeze(text).toLowerCase());
    if (exact || !text) return exact;
    const showing = options.filter((option) => wobrec.shows(option.label, text));
    return showing.length === 1 ? showing[0] : undefined;
  }

  function choose(select, value) {
    const options = [...select.options].filter((option) => !option.disabled);
    const texts = select.multiple ? value.split("\n").filter(Boolean) : [value];
    const chosen = texts.map((text) => optionNamed(options, text));
    if (chosen.includes(undefined)) return { error: `has no option "${value}"` };
    for (const option of select.options) option.selected = chosen.includes(option);
    return announce(select);
  }

  function change(element, value) {
    if (element.localName === "option") return change(element.closest("select"), element.value);
    element.focus();
    if (element.localName === "select") return choose(element, value);
    if (!element.matches("input, textarea") || element.readOnly) return { error: "has no value to change" };
    if (element.matches("[type=checkbox], [type=radio]")) {
      const wanted = /^(true|on|yes|1|checked)$/i.test(value);
      return element.checked === wanted ? {} : element.click();
    }
    const before = element.value;
    element.value = value;
    if (value && !element.value) {
      element.value = before;
      return { error: `does not accept "${value}"` };
    }
    return announce(element);
  }

  wobrec.change = enabled(change);
  wobrec.otherOption = enabled((element) => {
    const other = [...(element.options ?? [])].findLast((option) => !option.selected && !option.disabled);
    return other ? { value: other.value } : { error: "has no other option" };
  });
  wobrec.focus = enabled((element) => {
    if (!element.matches(":focus")) element.focus();
  });

  // Selects the field's text, so that typing replaces it. A date, a colour or a range is set outright.
  wobrec.prepareTyping = enabled((target, value) => {
    const element = target.control ?? target;
    if (SET_DIRECTLY.has(element.type)) return change(element, value) ?? { done: true };
    if (!element.matches(":read-write")) return { error: "does not take text" };
    if (!isShown(element)) return { error: "is not visible" };
    element.focus();
    if (element.select) element.select();
    else getSelection().selectAllChildren(element);
    return { empty: !(element.value ?? textOf(element)) };
  });

  // Where a recorded edit belongs in a text that may be another record's. Null if nothing shows where.
  function placeOfEdit(text, head, removed, tail) {
    const onlyPlaceOf = (part) => {
      const place = part.trim() ? text.indexOf(part) : -1;
      return place >= 0 && place === text.lastIndexOf(part) ? place : null;
    };
    if (text === head + removed + tail) return head.length;
    if (!removed.trim() && !tail.trim()) {
      return text.endsWith(removed + tail) ? text.length - removed.length - tail.length : text.length;
    }
    if (!removed && !head) return 0;
    // Up to 40 characters of the nearest line on each side.
    const wordsBefore = head.match(/[^\n]{0,40}\n*$/)[0];
    const wordsAfter = tail.match(/^\n*[^\n]{0,40}/)[0];
    const following = onlyPlaceOf(wordsBefore + removed);
    if (following !== null) return following + wordsBefore.length;
    return onlyPlaceOf(removed + wordsAfter) ?? onlyPlaceOf(removed);
  }

  wobrec.prepareEdit = enabled((element, head, removed, tail) => {
    if (!element.matches(":read-write")) return { error: "does not take text" };
    if (!isShown(element)) return { error: "is not visible" };
    if (element.isContentEditable) { // the only edit that is recorded for an editor is adding to it
      element.focus();
      getSelection().selectAllChildren(element);
      if (textOf(element)) getSelection().modify("move", "forward", "documentboundary");
      return { empty: true };
    }
    if (element.selectionStart === null) { // in an e-mail or number field, only a key can place the caret
      if (removed && !element.value.endsWith(removed)) return { error: NO_PLACE };
      element.focus();
      return { pressEnd: true, erase: [...removed].length, empty: true };
    }
    const start = placeOfEdit(element.value, head, removed, tail);
    if (start === null) return { error: NO_PLACE };
    const end = element.value.startsWith(removed, start) ? start + removed.length : start;
    element.focus();
    element.setSelectionRange(start, end);
    return { empty: start === end };
  });
  wobrec.textIn = enabled((element) => ({ text: element.value ?? textOf(element) }));

  wobrec.submit = enabled((element) => {
    if (element.matches("input:read-write")) {
      element.focus();
      return { enter: true };
    }
    const form = element.form ?? element.closest("form");
    if (!form) return { error: "is not in a form" };
    const button = element.type === "submit" ? element : [...form.elements].find(({ type }) => type === "submit");
    return HTMLFormElement.prototype.requestSubmit.call(form, button);
  });

  wobrec.choosesFiles = function () {
    wobrec.choosingFiles = this;
    wobrec.watchFileInput?.(this);
    return wobrec.handleOf(this);
  };
  wobrec.fileInputs = () =>
    wobrec.everyElement().filter((each) => each.matches("input[type=file]")).map(wobrec.handleOf);

  wobrec.upload = enabled((target, uploads) => {
    const element = target.control ?? target;
    if (element.type !== "file") return { error: "does not take files. Click it, and then use upload(name=)" };
    if (uploads.length > 1 && !element.multiple) return { error: "takes only one file" };
    const transfer = new DataTransfer();
    for (const { name, type, base64 } of uploads) {
      transfer.items.add(new File([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], name, { type }));
    }
    element.files = transfer.files;
    return announce(element);
  });
})();
