"""A shop as heavy as a commercial one, for timing.

Every page has about 1,200 elements and loads 3 MB of scripts, 8 style sheets and 160 pictures from three hosts. It also
has two frames from an advertiser, pictures that load on scrolling, and a tracker that reports each view and click.
"""

import io
import logging
import random
import threading
from contextlib import ExitStack, contextmanager
from functools import cache

from flask import Flask, Response, render_template_string, request
from PIL import Image
from werkzeug.serving import make_server

HOSTS = {"shop": "127.0.0.2", "files": "127.0.0.3", "adverts": "127.0.0.4"}
FUNCTIONS_IN_A_SCRIPT = 1700  # about 150 kB
PAGE = """<!doctype html><title>{{ title }}</title><link rel="icon" href="data:,">
{% for n in range(8) %}<link rel="stylesheet" href="{{ files }}/styles/{{ n }}.css">{% endfor %}
{% for n in range(20) %}<script defer src="{{ files }}/scripts/{{ n }}.js"></script>{% endfor %}
<script defer src="/shop.js" data-adverts="{{ adverts }}"></script>
<header>{% for n in range(150) %}
<img alt="" width="8" src="{{ (files, shop)[n % 2] }}/pictures/brand-{{ n }}.png">{% endfor %}
<form action="/find"><input name="words" aria-label="Find" autocomplete="off"> <button id="find">Find</button>
<a id="bag" href="/bag">Bag</a></form><p id="ideas">Try "lamp".</p></header>
<aside></aside><main><h1>{{ title }}</h1>
{% for item in items %}
<p><a id="item-{{ loop.index }}" href="/item/{{ item }}">{{ item }}</a> ${{ 7 * loop.index }}</p>{% endfor %}
{% if for_sale %}<button id="buy">Put in the bag</button> <output></output>{% endif %}
</main><aside></aside>
{% for n in range(40) %}<figure>
<img alt="" loading="lazy" width="180" height="180" src="{{ files }}/pictures/{{ title }}-{{ n }}.png">
</figure>{% endfor %}
<nav><ul>{% for n in range(300) %}
<li><a href="/find?words=aisle{{ n }}"><b>Aisle {{ n }}</b></a></li>{% endfor %}</ul></nav>"""
SCRIPT = """
const { adverts } = document.currentScript.dataset;
const visitor = (localStorage.visitor ??= Math.random().toString(36).slice(2));
const track = (event) =>
  fetch(`${adverts}/collect`, { method: "POST", body: JSON.stringify({ event, visitor, at: Date.now() }) });
track("view");
setInterval(track, 5000, "still here");
addEventListener("click", () => track("click"));
for (const [place, aside] of document.querySelectorAll("aside").entries()) {
  aside.innerHTML = `<iframe height="60" src="${adverts}/advert?place=${place}&draw=${Math.random()}"></iframe>`;
}
let pause;
document.querySelector("input").oninput = ({ target }) => {
  clearTimeout(pause);
  pause = setTimeout(async () => (ideas.textContent = await (await fetch(`/ideas?words=${target.value}`)).text()), 250);
};
document.querySelector("#buy")?.addEventListener("click", async () => {
  document.querySelector("output").value = await (await fetch("/bag", { method: "POST", body: document.title })).text();
});
"""


def lasting(body, kind):
    return Response(body, mimetype=kind, headers={"Cache-Control": "max-age=31536000"})


@cache
def library(number):
    draw = random.Random(number)
    return "\n".join(
        f"function part{number}_{line}(text) {{ return text.includes('{draw.getrandbits(112):x}') ? {line} : null; }}"
        for line in range(FUNCTIONS_IN_A_SCRIPT)
    )


def create_app(urls):
    app = Flask("shop")
    bag = []

    def page(title, items=(), for_sale=False):
        return render_template_string(PAGE, title=title, items=items, for_sale=for_sale, **urls)

    @app.get("/")
    def home():
        return page("Welcome"), {"Set-Cookie": "session=1; HttpOnly"}

    @app.get("/find")
    def find():
        return page("Results", [f"{request.args['words']}-{number}" for number in range(1, 9)])

    @app.get("/item/<name>")
    def item(name):
        return page(name, for_sale=True)

    @app.get("/bag")
    def show_bag():
        return page("Bag", bag)

    @app.post("/bag")
    def put_in_bag():
        bag.append(request.get_data(as_text=True))
        return f"{len(bag)} in the bag"

    @app.get("/ideas")
    def ideas():
        return f"{request.args['words']} shades, {request.args['words']} stands"

    @app.get("/shop.js")
    def script():
        return lasting(SCRIPT, "text/javascript")

    @app.get("/scripts/<int:number>.js")
    def scripts(number):
        return lasting(library(number), "text/javascript")

    @app.get("/styles/<int:number>.css")
    def styles(number):
        return lasting("".join(f".look{number}-{rule} {{ padding: {rule % 7}px }}" for rule in range(500)), "text/css")

    @app.get("/pictures/<name>.png")
    def pictures(name):
        png = io.BytesIO()
        Image.frombytes("RGB", (32, 32), random.Random(name).randbytes(32 * 32 * 3)).save(png, "PNG")
        return lasting(png.getvalue(), "image/png")

    @app.get("/advert")
    def advert():
        count = "<script>sessionStorage.shown = localStorage.shown = 1</script>"
        return f'<img alt="" src="/pictures/advert-{request.args["place"]}.png"> Sale today{count}'

    @app.post("/collect")
    def collect():
        return "", 204, {"Access-Control-Allow-Origin": "*"}

    return app


@contextmanager
def running():
    """Serves the shop and its other hosts, and yields its URL."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    urls = {}
    app = create_app(urls)
    with ExitStack() as servers:
        for name, host in HOSTS.items():
            server = make_server(host, 0, app, threaded=True)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            servers.callback(server.shutdown)
            urls[name] = f"http://{host}:{server.port}"
        yield f"{urls['shop']}/"
