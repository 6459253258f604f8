// Native lists and calendars are separate windows that no screenshot shows. This keeps them shut, and reports
// that one was asked for, so that `widgets.py` can draw its own.
(() => {
  if (wobrec.takeWidget) return;
  let asked = null;
  const isList = (element) =>
    element.localName === "select" && !element.multiple && element.size < 2 &&
    getComputedStyle(element).appearance !== "base-select";
  const isCalendar = (element) => element.localName === "input" && element.type === "date" && !element.readOnly;

  // Decided at the target, after the page's own listeners there have had their say.
  const intercept = (name, applies) => {
    const decide = (event) => {
      if (event.defaultPrevented) return;
      event.preventDefault();
      asked = event.currentTarget;
      asked.focus();
    };
    const notice = (event) => {
      const target = wobrec.targetOf(event);
      if (event.isTrusted && !target.disabled && applies(target, event)) {
        target.addEventListener(name, decide, { once: true });
      }
    };
    wobrec.listen(name, notice, true);
  };
  intercept("mousedown", (target, { button }) => button === 0 && isList(target));
  intercept("click", isCalendar);
  intercept(
    "keydown",
    (target, { key, altKey }) => isList(target) && (key === "Enter" || (altKey && key === "ArrowDown")),
  );

  wobrec.wantsWidget = () => asked !== null;
  wobrec.takeWidget = () => {
    const element = asked;
    asked = null;
    if (!element?.isConnected) return null;
    const options = [...(element.options ?? [])].filter((option) => !option.hidden);
    return {
      uid: wobrec.uids.get(element),
      value: element.value,
      min: element.min,
      max: element.max,
      options: isList(element)
        ? options.map((option) => [option.value, option.label, option.matches(":disabled")])
        : null,
    };
  };
})();
