// A replayed page's date and randomness. Runs in the page's own world, and in its workers.
(() => {
  if (globalThis.__wobrecClock) return;
  const RealDate = Date;
  const realNow = RealDate.now;
  const state = { now: realNow(), origin: realNow(), offset: 0, frozen: false };
  const now = () => Math.floor(state.frozen ? state.now : realNow() + state.offset);

  // A Weyl sequence through a 32-bit mixer: small, and good enough for ids and shuffles.
  let position = 0;
  const mix = (value) => {
    let x = Math.imul(value ^ (value >>> 16), 0x7feb352d);
    x = Math.imul(x ^ (x >>> 15), 0x846ca68b);
    return (x ^ (x >>> 16)) >>> 0;
  };
  const word = () => {
    position = (position + 0x9e3779b9) | 0;
    return mix(position);
  };

  // Calibration reads this, to tell a value that is pure chance from one that hides an input.
  const drawn = [];
  const DRAWN_LIMIT = 5000;
  const remember = (value) => {
    if (drawn.length < DRAWN_LIMIT) drawn.push(value);
    return value;
  };
  // A page may write a random number in any of these bases.
  const spellingsOf = (value) => (value.toFixed ? [10, 16, 32, 36].map((base) => value.toString(base)) : value);
  const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

  Object.defineProperty(globalThis, "__wobrecClock", {
    value: {
      state,
      // Starts a document's clock, and seeds its randomness.
      born({ now: start, offset, seed, frozen, document }) {
        Object.assign(state, { now: start, origin: start, offset, frozen });
        position = 0;
        for (const letter of `${seed} ${document ?? realNow()} ${start} ${globalThis.location?.pathname}`) {
          position = mix(position + letter.codePointAt(0));
        }
      },
      drawn: () => drawn.splice(0).flatMap(spellingsOf),
    },
  });

  // Two words give the 53 bits of a double: 27 from one, and 26 from the other.
  Math.random = () => remember(((word() >>> 5) * 2 ** 26 + (word() >>> 6)) / 2 ** 53);
  if (globalThis.Crypto) {
    Crypto.prototype.getRandomValues = (array) => {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      for (let i = 0; i < bytes.length; i++) bytes[i] = word();
      remember(hex(bytes.subarray(0, 64)));
      return array;
    };
  }
  if (globalThis.crypto?.randomUUID) {
    Crypto.prototype.randomUUID = () => {
      const bytes = Uint8Array.from({ length: 16 }, word);
      bytes[6] = (bytes[6] & 0x0f) | 0x40; // version 4
      bytes[8] = (bytes[8] & 0x3f) | 0x80; // the standard variant
      return remember(hex(bytes).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"));
    };
  }

  RealDate.now = now;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, parts, newTarget) => Reflect.construct(target, parts.length ? parts : [now()], newTarget),
    apply: () => new RealDate(now()).toString(),
  });
  RealDate.prototype.constructor = Date;

  const formats = Intl.DateTimeFormat.prototype;
  const formatOf = Object.getOwnPropertyDescriptor(formats, "format").get;
  const { formatToParts } = formats;
  Object.defineProperty(formats, "format", {
    get() {
      const format = formatOf.call(this);
      return (date = now()) => format(date);
    },
  });
  formats.formatToParts = function (date = now()) {
    return formatToParts.call(this, date);
  };
  if (globalThis.Temporal) {
    const { Now, Instant } = globalThis.Temporal;
    Now.instant = () => Instant.fromEpochMilliseconds(now());
    Now.zonedDateTimeISO = (zone = Now.timeZoneId()) => Now.instant().toZonedDateTimeISO(zone);
    for (const kind of ["Date", "Time", "DateTime"]) {
      Now[`plain${kind}ISO`] = (zone) => Now.zonedDateTimeISO(zone)[`toPlain${kind}`]();
    }
  }
  if (globalThis.Performance) {
    const originOf = Object.getOwnPropertyDescriptor(Performance.prototype, "timeOrigin").get;
    Object.defineProperty(Performance.prototype, "timeOrigin", {
      get: () => (state.frozen ? state.origin : originOf.call(performance) + state.offset),
    });
  }

  // The cookie jar keeps real time, so an expiry worked out from this clock has to be moved.
  if (globalThis.Document) {
    const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
    const moved = (whole, date) => {
      const time = RealDate.parse(date);
      return Number.isNaN(time) ? whole : `; expires=${new RealDate(time + realNow() - now()).toUTCString()}`;
    };
    Object.defineProperty(Document.prototype, "cookie", {
      ...cookie,
      set(text) {
        cookie.set.call(this, String(text).replace(/;\s*expires=([^;]+)/i, moved));
      },
    });
  }
})();
