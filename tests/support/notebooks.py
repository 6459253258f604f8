"""A single-page application with routes after "#", lists that are fetched by POST, and buttons that are only icons."""

import copy

from flask import jsonify, request

from tests.support.origins import app_with

SEED = {
    "books": {"0": "Empty", "11": "Garden", "12": "Kitchen"},
    "notes": {
        "a41": ("11", "Sow kale"),
        "b52": ("11", "Prune roses"),
        "c63": ("12", "Bake bread"),
        "d74": ("12", "Boil jam"),
    },
}
PAGE = """<ul id=side></ul><input id=words aria-label=Words><button onclick="list()">Find</button><main id=main></main>
<input id=title aria-label=Title><button onclick="setTimeout(save, 700)">Save</button><script>
const post = (url, data) => fetch(url, {method: 'POST', body: JSON.stringify(data)}).then((got) => got.json());
const route = () => (location.hash || '#/books/0').split('/');
const icon = (kind, id) => `<button data-testid=${kind} onclick="renaming = '${kind}' === 'pen' && '${id}'"
  style="width: 20px; height: 20px"></button>`;
let renaming;
async function books() {
  const rows = Object.entries(await (await fetch('/api/books')).json());
  side.innerHTML = rows.map(([id, name]) =>
    `<div><a href="#/books/${id}">${name}</a>${icon('pen', id)}${icon('pin', id)}</div>`).join('');
}
async function list() {
  const {notes} = await post('/api/notes', {book: route()[2], words: words.value});
  main.innerHTML = notes.map((each) => `<p><a href="#/books/${each.book_id}/${each.id}">${each.title}</a>`).join('');
}
function show() {
  if (route()[3]) main.innerHTML = '<button onclick="bin()">Delete</button>';
  else list();
}
async function bin() {
  await post('/api/delete', {note: route()[3]});
  await fetch(`/api/book?id=${route()[2]}`);
  await list();
  main.append('Gone');
}
const save = () => post('/api/update', {book: renaming, name: title.value}).then(books);
onhashchange = show;
books().then(show);
</script>"""


class Notebooks:
    def __init__(self):
        self.reset()
        self.app = app = app_with(PAGE)
        app.get("/api/books", endpoint="books")(lambda: self.state["books"])
        app.get("/api/book", endpoint="book")(lambda: {"name": self.state["books"][request.args["id"]]})
        for view in (self.notes, self.delete, self.update):
            app.post(f"/api/{view.__name__}")(view)

    def reset(self):
        self.state = copy.deepcopy(SEED)

    def notes(self):
        asked = request.get_json(force=True)
        found = [
            {"id": key, "book_id": book, "title": title, "text": "To be done some day. " * 12}
            for key, (book, title) in self.state["notes"].items()
            if book == asked["book"] and asked["words"] in title
        ]
        return jsonify(notes=found)

    def delete(self):
        del self.state["notes"][request.get_json(force=True)["note"]]
        return {}

    def update(self):
        asked = request.get_json(force=True)
        self.state["books"][asked["book"]] = asked["name"]
        return {}
