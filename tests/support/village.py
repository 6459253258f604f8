"""A site with a shop, a list of jobs, a wiki and a mailbox, each of which can be used in more than one way."""

import copy
from urllib.parse import urljoin

import lxml.html
from flask import Flask, abort, jsonify, redirect, request
from markupsafe import escape

from tests.support.origins import page

GOODS = {"1": ("Kettle", 19), "2": ("Teapot", 12), "3": ("Milk jug", 7)}
SEED = {
    "basket": {},
    "jobs": {
        "1": {"title": "Mend the gate", "open": True, "hours": "3", "owner": "ada", "notes": []},
        "2": {"title": "Paint the shed", "open": True, "hours": "3", "owner": "bo", "notes": []},
        "3": {"title": "Clear the pond", "open": True, "hours": "5", "owner": "bo", "notes": []},
    },
    "last job": 3,
    "pages": {
        "Harbour": "Boats are moored along the north wall all winter.",
        "Ferry_timetable": "The first crossing leaves at dawn from the slipway.",
        "Market": "Stalls open on the square beside the old fountain.",
    },
    "lamps": {"Porch": "off", "Garage": "off"},
    "mail": {
        "selected": "",
        "emails": [{"subject": each, "starred": False, "read": False} for each in ("Rent", "Picnic", "Library fine")],
    },
}
MAILBOX = """<h1>Mail</h1><ul id=list></ul><script>
let state;
const save = () => fetch('/mail/state', {method: 'PUT', body: JSON.stringify(state)}).then(draw);
function draw() {
  list.innerHTML = state.emails.map((each, n) => `<li><a href="javascript:read(${n})">${each.subject}</a>
    <button onclick="star(${n})">${each.starred ? 'Unstar' : 'Star'}</button>`).join('');
}
function read(n) { state.emails[n].read = true; state.selected = `e${n}`; save(); }
function star(n) { state.emails[n].starred = !state.emails[n].starred; save(); }
fetch('/mail/state').then((r) => r.json()).then((got) => { state = got; draw(); });
</script>"""
LAMP = """<div class=card><div><b>{name}</b></div><div><div><small>Mode</small><select class=mode
onchange="fetch('/lamps', {{method: 'PATCH', body: JSON.stringify({{modes: {{{name}: value}}}})}})">{options}</select>
</div></div></div>"""
BOARD = "<a href=/jobs/board>Board</a>"
HOME = """<h1>Village</h1><a href=/shop>Shop</a> <a href=/jobs>Jobs</a> <a href=/wiki>Wiki</a> <a href=/mail>Mail</a>
<a href=/lamps>Lamps</a>
<form action=/trips><input name=city aria-label=City><input name=seats value=1 aria-label=Seats><input name=note><input name=limit>
<input type=hidden name=scrollTop id=top1><button onclick="top1.value = Math.round(Math.random() * 900)">Find</button></form>
<form action=/wiki/search><input name=q aria-label=Words><button>Look up</button></form>"""


class Village:
    def __init__(self):
        self.reset()
        self.app = app = Flask(__name__)
        app.add_url_rule("/", "home", lambda: page(HOME))
        app.add_url_rule("/mail", "mail", lambda: page(MAILBOX))
        for rule, view in {
            "/trips": self.trips,
            "/shop": self.shop,
            "/shop/<item>": self.item,
            "/basket": self.basket,
            "/jobs": self.jobs,
            "/jobs/<int:number>": self.job,
            "/jobs/<int:number>/form": self.job_form,
            "/jobs/<int:number>/finish": self.finish,
            "/jobs/new": self.new_job,
            "/jobs/board": self.board,
            "/wiki": self.wiki,
            "/wiki/search": self.search,
            "/wiki/page": self.article,
            "/mail/state": self.mail,
            "/lamps": self.lamps,
        }.items():
            app.add_url_rule(rule, view_func=view, endpoint=rule, methods=["GET", "POST", "PUT", "PATCH"])
        app.add_url_rule("/jobs/<number>/trash", view_func=self.trash)
        app.add_url_rule("/basket/<verb>", view_func=self.change_basket, methods=["POST"])

    def reset(self):
        self.state = copy.deepcopy(SEED)

    def trips(self):
        limit = int(request.args.get("limit") or 100)
        rows = "".join(f"<li>By {way}, £{fare}" for way, fare in (("bus", 20), ("train", 60)) if fare <= limit)
        return page(f"<h1>Trips to {escape(request.args['city'])}</h1><ul>{rows}</ul>")

    def shop(self):
        return page("".join(f"<li><a href=/shop/{n}>{name}</a> £{price}" for n, (name, price) in GOODS.items()))

    def item(self, item):
        return page(
            f"<h1>{GOODS[item][0]}</h1><form method=post action=/basket/add><input type=hidden name=item value={item}>"
            "<input name=count value=1 aria-label=Count><button>Add</button></form>"
        )

    def change_basket(self, verb):
        basket, item = self.state["basket"], request.form.get("item")
        if verb == "add":
            basket[item] = basket.get(item, 0) + int(request.form["count"])
        elif verb == "drop":
            del basket[item]
        return redirect("/basket")

    def basket(self):
        rows = (
            f"<tr><td>{GOODS[item][0]}<td class=count>{count}<td><form method=post action=/basket/drop>"
            f"<button name=item value={item}>Drop</button></form>"
            for item, count in self.state["basket"].items()
        )
        reserve = "<form method=post action=/basket/confirm><button>Reserve</button></form>"
        return page(f"<h1>Basket</h1><table>{''.join(rows)}</table>{reserve}")

    def jobs(self):
        jobs = self.state["jobs"]
        if request.method == "POST":
            for number in request.form.getlist("chosen"):
                jobs[number]["open"] = False
            return redirect("/jobs")
        rows = [
            f"<tr><td><input type=checkbox name=chosen value={n}><td><a href=/jobs/{n}>{escape(job['title'])}</a>"
            f"<td class=hours>{job['hours']}<td>{job['owner']}"
            for n, job in jobs.items()
            if job["open"]
        ]
        table = f"<form method=post><table>{''.join(rows)}</table><button>Close these</button></form>"
        return page(f"<h1>Jobs</h1><p>{len(rows)} open</p>{table}<a href=/jobs/new>New job</a>{BOARD}")

    def board(self):
        jobs = self.state["jobs"].values()
        rows = (f"<tr><td>{escape(job['title'])}<td class=state>{'Open' if job['open'] else 'Closed'}" for job in jobs)
        return page(f"<table>{''.join(rows)}</table><a href=/jobs>Jobs</a>")

    def job(self, number):
        job = self.state["jobs"].get(str(number)) or abort(404)
        if request.method == "POST" and request.form.get("turn") == "erase":
            del self.state["jobs"][str(number)]
            return redirect("/jobs")
        if request.method == "POST":
            job["notes"] += filter(None, [request.form["note"]])
            job["open"] = {"close": False, "reopen": True}.get(request.form.get("turn"), job["open"])
            return redirect(request.path)
        turn = "close" if job["open"] else "reopen"
        notes = "".join(f"<li>{escape(each)}" for each in job["notes"])
        history = "" if job["open"] else "<p>Was <i>Open</i></p>"
        return page(
            f"<h1>{escape(job['title'])}</h1>{history}<b>{'Open' if job['open'] else 'Closed'}</b><ul>{notes}</ul>"
            f"<form method=post><textarea name=note></textarea><button>Comment</button>"
            f"<button name=turn value={turn}>{turn.title()}</button><button name=turn value=erase>Erase</button>"
            f"</form><a href=/jobs/{number}/form>Details</a>"
            f"<a href=/jobs/{number}/trash>Bin</a> <a href=/jobs/{number}/finish>Finish</a>"
        )

    def trash(self, number):
        self.state["jobs"][number]["open"] = False
        return redirect("/jobs")

    def finish(self, number):
        job = self.state["jobs"][str(number)]
        if request.method == "POST":
            job["open"] = False
            return redirect("/jobs")
        return page("<p>Are you sure?</p><form method=post><button>Yes</button></form>" if job["open"] else "<p>Done")

    def job_form(self, number):
        job = self.state["jobs"][str(number)]
        if request.method == "POST":
            job |= {name: request.form[name] for name in ("title", "hours", "owner")}
            return redirect("/jobs")
        inputs = (f'<input name={name} value="{escape(job[name])}">' for name in ("title", "hours", "owner"))
        return page(f"<h1>{escape(job['title'])}</h1><form method=post>{''.join(inputs)}<button>Save</button></form>")

    def new_job(self):
        jobs = self.state["jobs"]
        if request.method == "POST" and request.form["title"]:
            notes = [request.form["about"]] if request.form["about"] else []
            job = {"title": request.form["title"], "open": True, "hours": "1", "owner": "ada", "notes": notes}
            self.state["last job"] += 1
            jobs[str(self.state["last job"])] = job
            return redirect(f"/jobs/{self.state['last job']}")
        return page(
            "<form method=post><input name=title><textarea name=about></textarea><input type=checkbox name=watch>"
            "<button>Create</button></form>"
        )

    def wiki(self):
        return page("<h1>All pages</h1>" + "".join(map(self._link, self.state["pages"])))

    def _link(self, name, more=""):
        return f"<li><a href='/wiki/page?name={name}{more}'>{name.replace('_', ' ')}</a>"

    def search(self):
        words = request.args["q"]
        if (name := words.replace(" ", "_")) in self.state["pages"]:
            return redirect(f"/wiki/page?name={name}")
        found = (name for name, text in self.state["pages"].items() if words in text)
        return page("<h1>Results</h1>" + "".join(self._link(name, f"&mark={escape(words)}") for name in found))

    def article(self):
        name = request.args["name"]
        if request.method == "POST":
            self.state["pages"][name] += f" {request.form['more']}"
            return redirect(request.full_path)
        title = f"<h1>{name.replace('_', ' ')}</h1>"
        if request.args.get("show") == "history":
            return page(f"{title}<h2>Earlier versions</h2>")
        return page(
            f"{title}<p>{escape(self.state['pages'][name])}</p><a href='?name={name}&show=history'>History</a>"
            "<form method=post><input name=more><button>Append</button></form>"
        )

    def lamps(self):
        if request.method == "PATCH":
            self.state["lamps"] |= request.get_json(force=True)["modes"]
            return "", 204

        def card(name, mode):
            options = (f"<option {'selected' if each == mode else ''}>{each}" for each in ("off", "dim", "bright"))
            return LAMP.format(name=name, options="".join(options))

        return page("".join(card(*each) for each in self.state["lamps"].items()))

    def mail(self):
        if request.method == "PUT":
            self.state["mail"] = request.get_json(force=True)
            return "", 204
        return jsonify(self.state["mail"])


class Visitor:
    """Follows links and sends forms as a browser does, with a client that is quicker to start."""

    def __init__(self, client):
        self.client = client
        self.shown = client.get("/")

    def _page(self):
        return lxml.html.fromstring(self.shown.text)

    def _go(self, method, address, **options):
        url = urljoin(str(self.shown.url), address or "")
        self.shown = self.client.request(method, url, headers={"Referer": str(self.shown.url)}, **options)
        return self

    def home(self):
        return self._go("GET", "/")

    def follow(self, *labels):
        for label in labels:
            self._go("GET", self._page().xpath("//a[text()=$label]/@href", label=label)[0])
        return self

    def press(self, label, **entered):
        button = self._page().xpath("//button[text()=$label]", label=label)[-1]
        form = next(button.iterancestors("form"))
        fields = {each.name: each.value or "" for each in form.inputs if each.name and each.get("type") != "checkbox"}
        fields |= entered | ({button.get("name"): button.get("value")} if button.get("name") else {})
        return self._go(form.method, form.action, **{"data" if form.method == "POST" else "params": fields})

    def set_lamps(self, *changes):
        self.follow("Lamps")
        for modes in changes:
            self.client.patch("/lamps", json={"modes": modes}, headers={"Accept": "*/*"})
        return self

    def change_mail(self, *changes):
        """Each change is an e-mail's position, a field and its value, and is saved by itself."""
        self.follow("Mail")
        data = {"Accept": "*/*"}
        state = self.client.get("/mail/state", headers=data).json()
        for position, name, value in changes:
            state["emails"][position][name] = value
            self.client.put("/mail/state", json=state, headers=data)
        return self
