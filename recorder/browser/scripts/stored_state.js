// Fills an origin's storage from Playwright's storage state. Runs once, in an empty page of that origin.
(() => {
  const TYPED_ARRAYS = {
    i8: Int8Array,
    ui8: Uint8Array,
    ui8c: Uint8ClampedArray,
    i16: Int16Array,
    ui16: Uint16Array,
    i32: Int32Array,
    ui32: Uint32Array,
    f32: Float32Array,
    f64: Float64Array,
    bi64: BigInt64Array,
    bui64: BigUint64Array,
  };
  const bufferOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer;

  // What JSON cannot hold is saved under a tag: a date is {d: "2030-01-01T00:00:00.000Z"}.
  const SIMPLE = {
    v: (word) => (word === "undefined" ? undefined : word === "null" ? null : Number(word)),
    d: (moment) => new Date(moment ?? NaN),
    bi: BigInt,
    r: ({ p: pattern, f: flags }) => new RegExp(pattern, flags),
    e: ({ n: name, m: message, s: stack }) => Object.assign(new Error(message), { name, stack }),
    ta: ({ k: kind, b: base64 }) => new TYPED_ARRAYS[kind](bufferOf(base64)),
    ab: ({ b: base64 }) => bufferOf(base64),
  };
  // `width` is how many saved items make one member: a name and a value, or a value alone.
  const CONTAINERS = {
    a: { create: () => [], width: 1, add: (array, item) => array.push(item) },
    s: { create: () => new Set(), width: 1, add: (set, item) => set.add(item) },
    m: { create: () => new Map(), width: 2, add: (map, key, item) => map.set(key, item) },
    o: { create: () => Object.create(null), width: 2, add: (object, name, item) => (object[name] = item) },
  };

  // Playwright's versions write a container as ["o", "name", 1] or as {o: [{k: "name", v: 1}]}. This gives the first.
  const asList = (saved) => {
    if (Array.isArray(saved)) return saved;
    const tag = Object.keys(CONTAINERS).find((each) => each in saved);
    if (!tag) return null;
    const items = CONTAINERS[tag].width === 1 ? saved[tag] : saved[tag].flatMap((pair) => [pair.k, pair.v]);
    return [tag, ...items];
  };

  // `containers` has those met so far, since {ref: 1} stands for the first of them.
  const revive = (saved, containers = []) => {
    if (saved === null || typeof saved !== "object") return saved;
    if ("ref" in saved) return containers[saved.ref - 1];
    const list = asList(saved);
    if (!list) {
      const [tag] = Object.keys(saved);
      if (!SIMPLE[tag]) throw new Error(`IndexedDB has a value of the unknown kind "${tag}"`);
      return SIMPLE[tag](saved[tag]);
    }
    const { create, width, add } = CONTAINERS[list[0]];
    const container = create();
    containers.push(container);
    for (let place = 1; place < list.length; place += width) {
      add(container, ...list.slice(place, place + width).map((item) => revive(item, containers)));
    }
    return container;
  };

  const keyPathOf = (saved) => saved.keyPathArray ?? saved.keyPath;

  const fillStore = (database, saved) => {
    const options = { keyPath: keyPathOf(saved), autoIncrement: saved.autoIncrement };
    const store = database.createObjectStore(saved.name, options);
    for (const index of saved.indexes ?? []) {
      store.createIndex(index.name, keyPathOf(index), { unique: index.unique, multiEntry: index.multiEntry });
    }
    for (const record of saved.records ?? []) {
      const value = "valueEncoded" in record ? revive(record.valueEncoded) : record.value;
      const key = "keyEncoded" in record ? revive(record.keyEncoded) : record.key;
      store.put(value, key);
    }
  };

  // The records go in with the upgrade that makes their stores, so the database opens only once it is whole.
  const fillDatabase = (saved) =>
    new Promise((resolve, reject) => {
      const opening = indexedDB.open(saved.name, saved.version);
      opening.onupgradeneeded = () => {
        try {
          for (const store of saved.stores) fillStore(opening.result, store);
        } catch (error) {
          reject(error);
        }
      };
      opening.onerror = () => reject(opening.error);
      opening.onsuccess = () => resolve(opening.result.close());
    });

  const fillFile = async ({ path, type, base64 }) => {
    const folders = path.split("/");
    const name = type === "file" ? folders.pop() : null;
    let folder = await navigator.storage.getDirectory();
    for (const each of folders) folder = await folder.getDirectoryHandle(each, { create: true });
    if (name === null) return;
    const file = await folder.getFileHandle(name, { create: true });
    await new Blob([bufferOf(base64)]).stream().pipeTo(await file.createWritable());
  };

  // Gives the reason why it could not, or "".
  wobrec.fillOrigin = async (items, databases, files) => {
    try {
      for (const { name, value } of items) localStorage.setItem(name, value);
      for (const database of databases) await fillDatabase(database);
      for (const file of files) await fillFile(file);
      return "";
    } catch (error) {
      return `${error.name}: ${error.message}`;
    }
  };
})();
