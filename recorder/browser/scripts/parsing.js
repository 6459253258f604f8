// Hides the HTML parser's pauses from the page's mutation observers. Runs in the page's own world, on a frozen clock.
//
// Chromium pauses after 10 real milliseconds of parsing, and observers then see the part that has been built. A menu
// that sets itself up when its list appears would find all its items on an idle machine, and none on a busy one. So while
// a document loads, observers are called only where every load stops: before and after a script, and at the end.
(() => {
  const clock = globalThis.__wobrecClock;
  if (clock.stopHoldingMutations) return;
  const RealObserver = MutationObserver;
  const { observe, takeRecords, disconnect } = RealObserver.prototype;
  const held = new Map(); // for each observer made during the load: its callback, and the records that it has not had
  let releasedDocument = null;

  const isHolding = () => document.readyState === "loading" && document !== releasedDocument;
  const takeAll = (observer) => [...(held.get(observer)?.records.splice(0) ?? []), ...takeRecords.call(observer)];

  function deliverHeld() {
    for (const [observer, { callback }] of [...held]) {
      const records = takeAll(observer);
      try {
        if (records.length) callback.call(observer, records, observer);
      } catch (error) {
        reportError(error);
      }
    }
  }

  // Observers are called in the order in which they were made, so this one comes before all of the page's.
  const scriptWatcher = new RealObserver((records) => {
    const { target, addedNodes } = records.at(-1);
    const isBeforeScript = [target, ...addedNodes].some((node) => node.localName === "script");
    if (isBeforeScript || document.currentScript) deliverHeld();
  });

  function heldObserver(callback, newTarget) {
    const records = [];
    const receive = (news) => {
      // The parser only adds nodes. Other changes come from scripts, which may be using them to schedule work.
      const mayBeParsers = !document.currentScript && news.some((record) => record.type === "childList");
      for (const record of news) records.push(record);
      if (!(isHolding() && mayBeParsers)) callback.call(observer, records.splice(0), observer);
    };
    const observer = Reflect.construct(RealObserver, [receive], newTarget);
    held.set(observer, { callback, records });
    observe.call(scriptWatcher, document, { subtree: true, childList: true });
    return observer;
  }

  globalThis.MutationObserver = new Proxy(RealObserver, {
    construct(_, [callback], newTarget) {
      if (isHolding() && typeof callback === "function") return heldObserver(callback, newTarget);
      return Reflect.construct(RealObserver, [callback], newTarget);
    },
  });
  Object.assign(RealObserver.prototype, {
    constructor: MutationObserver,
    takeRecords() {
      return takeAll(this);
    },
    disconnect() {
      takeAll(this);
      disconnect.call(this);
    },
  });

  // Settling calls this too, because a document that is streamed may never finish loading.
  clock.stopHoldingMutations = () => {
    releasedDocument = document;
    disconnect.call(scriptWatcher);
    deliverHeld();
    held.clear();
  };
  addEventListener("readystatechange", () => isHolding() || clock.stopHoldingMutations(), true);
})();
