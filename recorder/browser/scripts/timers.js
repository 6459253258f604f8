// Virtual time: timers and animations move only when `settle.py` says so. Runs in the page's own world.
(() => {
  const clock = globalThis.__wobrecClock;
  if (clock.poll) return;
  const { state } = clock;
  const FRAME = 16;
  const SHORT_DELAY = 1000; // debounces and transitions; anything longer is a wait, not a reaction
  const SHORT_PERIOD = 100; // an interval this fast is an animation
  const LEAST_NESTED_DELAY = 4; // as browsers do for intervals, and for timers nested more than 4 deep
  const DOUBLE_CLICK_GAP = 40;
  const SPIN_READINGS = 200000;
  const DRAIN_ROUNDS = 50;
  const BACKGROUND_WAIT = 2000; // in real milliseconds
  const realTimeout = setTimeout.bind(globalThis);
  const realFrame = requestAnimationFrame.bind(globalThis);
  const isTop = globalThis.top === globalThis;
  const RealPromise = Promise;
  const { postMessage } = MessagePort.prototype;
  const { stringify } = JSON;
  const evaluate = globalThis.eval; // setTimeout takes source text too

  const timers = new Map();
  const endless = new Set(); // signatures of timers that never stop, and so are no reaction
  let rearmed = new Map(); // how often each signature has run
  let lastId = 0;
  let nesting = 0;
  let activity = 0; // grows whenever the page does anything

  // Tells a timer that sets itself again from a new one.
  const signature = (timer) => {
    timer.signature ??= `${timer.delay} ${Function.prototype.toString.call(timer.callback).slice(0, 300)}`;
    return timer.signature;
  };
  const add = (handler, wait, parameters, repeats) => {
    const callback = typeof handler === "function" ? handler : () => evaluate(String(handler));
    const delay = Math.max(wait | 0, repeats || nesting > 4 ? LEAST_NESTED_DELAY : 0);
    timers.set(++lastId, { callback, parameters, delay, repeats, due: state.now + delay, nesting: nesting + 1 });
    return lastId;
  };
  const clear = (id) => void timers.delete(Number(id));
  const elapsed = () => state.now - state.origin;
  Object.assign(globalThis, {
    setTimeout: (handler, wait, ...parameters) => add(handler, wait, parameters, false),
    setInterval: (handler, wait, ...parameters) => add(handler, wait, parameters, true),
    requestAnimationFrame(callback) {
      const id = add(callback, FRAME, null, false);
      timers.get(id).due = state.now + FRAME - (state.now % FRAME);
      return id;
    },
    requestIdleCallback: (callback) => add(callback, 1, [{ didTimeout: false, timeRemaining: () => 50 }], false),
    clearTimeout: clear,
    clearInterval: clear,
    cancelAnimationFrame: clear,
    cancelIdleCallback: clear,
  });
  globalThis.webkitRequestAnimationFrame = requestAnimationFrame;
  AbortSignal.timeout = (wait) => {
    const controller = new AbortController();
    add(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), wait, [], false);
    return controller.signal;
  };

  // A loop that spins until the time is up would never end, so a long run of readings moves the clock.
  let readings = 0;
  const read = (reading) => () => {
    if (++readings > SPIN_READINGS && readings % 100 === 0) state.now += 1;
    return reading();
  };
  Date.now = read(Date.now);
  Performance.prototype.now = read(elapsed);
  Object.defineProperty(Event.prototype, "timeStamp", { get: elapsed });

  // No hand presses twice in one instant, and pages that time a double click themselves rely on that.
  let pressedAt = null;
  addEventListener("pointerdown", (event) => {
    if (!event.isTrusted) return;
    if (state.now === pressedAt) state.now += DOUBLE_CLICK_GAP;
    pressedAt = state.now;
  }, true);

  const channel = new MessageChannel();
  const waiting = [];
  channel.port1.onmessage = () => waiting.shift()();
  const nextTask = () =>
    new RealPromise((resolve) => {
      waiting.push(resolve);
      postMessage.call(channel.port2, 0);
    });

  // Work that the browser does off the main thread, of which DevTools says nothing.
  const unfinished = new Set();
  const track = (promise) => {
    const forget = () => unfinished.delete(settled);
    const settled = promise.then(forget, forget);
    unfinished.add(settled);
  };
  // Wraps these methods, so that each call counts as activity and `notice` sees its result.
  const after = (owner, names, notice) => {
    for (const name of owner ? names.split(" ") : []) {
      const original = owner[name];
      if (typeof original !== "function") continue;
      owner[name] = function (...parameters) {
        const result = original.apply(this, parameters);
        activity++;
        notice?.(result, this);
        return result;
      };
    }
  };
  const until = (target, events) =>
    track(new RealPromise((resolve) => events.forEach((name) => target.addEventListener(name, resolve))));
  after(
    globalThis.SubtleCrypto?.prototype,
    "digest encrypt decrypt sign verify importKey exportKey generateKey",
    track,
  );
  after(globalThis.WebAssembly, "compile instantiate compileStreaming instantiateStreaming", track);
  after(
    globalThis.ServiceWorkerContainer?.prototype,
    "register",
    (registration, container) => track(registration.then(() => container.ready)),
  );
  after(globalThis.ServiceWorkerContainer?.prototype, "getRegistration getRegistrations", track);
  after(globalThis.CacheStorage?.prototype, "open match keys has delete", track);
  after(globalThis.Cache?.prototype, "match matchAll put keys delete", track);
  after(globalThis.StorageManager?.prototype, "estimate persisted getDirectory", track);
  after(globalThis.CookieStore?.prototype, "get getAll set delete", track);
  after(Blob.prototype, "text arrayBuffer", track);
  after(IDBFactory.prototype, "databases", track);
  after(IDBFactory.prototype, "open deleteDatabase", (request) => until(request, ["success", "error", "blocked"]));
  after(IDBDatabase.prototype, "transaction", (transaction) => until(transaction, ["complete", "abort"]));
  after(FileReader.prototype, "readAsText readAsDataURL readAsArrayBuffer", (_, reader) => until(reader, ["loadend"]));
  after(MessagePort.prototype, "postMessage");
  after(Worker.prototype, "postMessage");
  after(globalThis, "postMessage");

  // Chromium reports a fetch as finished only once its body has been read, and a page need not read it.
  const { arrayBuffer } = Response.prototype;
  const sized = (response) => response.headers.has("content-length") || response.status === 204;
  after(
    globalThis,
    "fetch",
    (pending) => pending.then((response) => sized(response) && arrayBuffer.call(response.clone())).catch(() => {}),
  );
  after(Response.prototype, "text json arrayBuffer blob formData", (body, response) => sized(response) && track(body));

  const roots = [];
  const mutations = new MutationObserver(() => activity++);
  const watch = (root) => {
    roots.push(new WeakRef(root));
    mutations.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  };
  after(Element.prototype, "attachShadow", watch);

  // A frame's window outlives its first, blank document, and a style sheet belongs to one document.
  let watchedDocument, stillCaret;
  const followDocument = () => {
    if (watchedDocument !== document) {
      watchedDocument = document;
      watch(document);
      stillCaret = new CSSStyleSheet();
      stillCaret.replaceSync(":root { caret-animation: manual !important }");
    }
    if (!document.adoptedStyleSheets.includes(stillCaret)) document.adoptedStyleSheets.push(stillCaret);
  };
  followDocument(); // at once, because a sheet that comes after the load has every element styled again

  // Short animations end at once. Long and endless ones are shown as far as virtual time has come.
  const startTimes = new WeakMap();
  const driveAnimations = () => {
    for (const animation of roots.flatMap((root) => root.deref()?.getAnimations() ?? [])) {
      if (animation.playState !== "running" || !(animation.timeline instanceof DocumentTimeline)) continue;
      const end = animation.effect.getComputedTiming().endTime;
      if (!startTimes.has(animation)) {
        if (animation.playbackRate === 0) continue;
        startTimes.set(animation, state.now);
      }
      const age = state.now - startTimes.get(animation);
      if (end <= 2 * SHORT_DELAY || age >= end) {
        animation.playbackRate ||= 1;
        animation.finish();
        activity++;
      } else if (animation.playbackRate !== 0 || animation.currentTime !== age) {
        animation.playbackRate = 0;
        animation.currentTime = age;
      }
    }
  };

  // Lets queued tasks and background work finish, until a round passes in which nothing happens.
  const drain = async () => {
    for (let round = 0, seen = -1; round < DRAIN_ROUNDS && (seen !== activity || unfinished.size); round++) {
      seen = activity;
      if (unfinished.size) {
        const batch = [...unfinished];
        const timeUp = new RealPromise((resolve) => realTimeout(resolve, BACKGROUND_WAIT));
        await RealPromise.race([RealPromise.all(batch), timeUp]);
        for (const promise of batch) unfinished.delete(promise);
      }
      await nextTask();
    }
  };

  const isShort = (timer) =>
    timer.delay <= (timer.repeats ? SHORT_PERIOD : SHORT_DELAY) && !(endless.size && endless.has(signature(timer)));

  // Asked for ahead of time, because a frame can overtake the call that is to wait for it.
  let frameBegun = null;
  let expectsFrame = false;
  const expectFrame = () => {
    if (expectsFrame || !isTop) return;
    expectsFrame = true;
    frameBegun = new RealPromise(realFrame).then(() => (expectsFrame = false));
  };

  // Moves the clock to `time`, runs the timers that are due if asked to, and reports what is left.
  let polls = 0;
  clock.poll = async (time, runsTimers) => {
    polls++;
    readings = 0;
    state.now = Math.max(state.now, time);
    if (runsTimers) {
      const due = [...timers].filter(([, timer]) => timer.due <= state.now).sort(([, a], [, b]) => a.due - b.due);
      for (const [id, timer] of due) {
        if (!timers.has(id)) continue;
        if (timer.repeats) timer.due = state.now + timer.delay;
        else timers.delete(id);
        rearmed.set(signature(timer), (rearmed.get(signature(timer)) ?? 0) + 1);
        nesting = timer.nesting;
        try {
          timer.callback.apply(globalThis, timer.parameters ?? [elapsed()]);
        } catch (error) {
          reportError(error);
        }
        await nextTask();
        nesting = 0;
      }
    }
    clock.stopHoldingMutations();
    await drain();
    followDocument();
    driveAnimations();
    expectFrame();
    let next = null;
    let reaction = null;
    for (const timer of timers.values()) {
      next = Math.min(next ?? Infinity, timer.due);
      if (isShort(timer)) reaction = Math.min(reaction ?? Infinity, timer.due);
    }
    // With no prototype, a `toJSON` that the page has added cannot change the report.
    return stringify({ __proto__: null, timer: next, reaction, activity });
  };

  // A poll as soon as the next frame has been laid out, while other threads still turn it into pixels. It gives null if
  // the page is waiting for those pixels, or if another poll has come first.
  let awaitedPixels = 0;
  const awaitsPixels = (promise) => {
    const forget = () => awaitedPixels--;
    awaitedPixels++;
    promise.then(forget, forget);
  };
  after(HTMLImageElement.prototype, "decode", awaitsPixels);
  clock.pollAfterLayout = async (time) => {
    const pollsBefore = polls;
    await frameBegun;
    await nextTask();
    return polls !== pollsBefore || awaitedPixels || document.activeViewTransition !== null ? null : clock.poll(time);
  };

  // Timers that were still re-arming when a step ran out of time no longer hold up later steps.
  clock.giveUp = () => {
    for (const timer of timers.values()) if (rearmed.get(signature(timer)) >= 2) endless.add(signature(timer));
    rearmed = new Map();
  };

  // Before a tab is reused, its last page must not get to save anything on the way out.
  let retired = false;
  const clearStorage = Storage.prototype.clear;
  clock.retire = () => {
    retired = true;
    timers.clear();
    globalThis.name = "";
    try {
      clearStorage.call(sessionStorage);
    } catch {
      // A sandboxed frame has none.
    }
  };
  const leave = (event) => {
    if (!retired) return;
    event.stopImmediatePropagation();
    clock.retire(); // again, for what the page's other handlers have stored since
  };
  for (const name of ["beforeunload", "pagehide", "unload", "visibilitychange"]) addEventListener(name, leave, true);
})();
