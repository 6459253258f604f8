// The MiniWoB protocol, as one expression. Runs in the page's own world.
({
  start(seed) {
    // The screen is the task's area exactly, so a scrollbar would cover part of it.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("html { scrollbar-width: none }");
    document.adoptedStyleSheets.push(sheet);
    // These pages are written for a larger window, and would move their pop-ups off one this small.
    for (const name of ["clientWidth", "clientHeight"]) {
      const value = Math.max(document.documentElement[name], 500);
      Object.defineProperty(document.documentElement, name, { value, configurable: true });
    }
    // Nor would giving the focus scroll that window.
    const { focus } = HTMLElement.prototype;
    HTMLElement.prototype.focus = function (options) {
      const [left, top] = [scrollX, scrollY];
      focus.call(this, options);
      scrollTo(left, top);
    };
    Math.seedrandom(seed);
    globalThis.core.setDataMode?.("train");
    globalThis.core.startEpisodeReal();
  },
  query() {
    if (globalThis.WOB_TASK_READY === false) return null;
    const said = globalThis.core.getUtterance();
    return said.utterance ?? said;
  },
  outcome: () => [globalThis.WOB_DONE_GLOBAL, globalThis.WOB_REWARD_GLOBAL, globalThis.WOB_RAW_REWARD_GLOBAL],
});
