"""A small site whose elements stand at known pixels, for workers who see only a picture."""

from flask import request
from markupsafe import escape

from tests.support.origins import app_with, page

BOOKS = {"Emma": (1815, 474), "Ulysses": (1922, 730), "雪国": (1948, 175)}
STYLE = """<style>body { margin: 0; font: 22px sans-serif } h1 { margin: 0; padding: 20px 100px; height: 40px; font-size: 30px; background: #24483a; color: white }
form > *, table, a { position: absolute; left: 100px; font: inherit; box-sizing: border-box } form > * { width: 300px; height: 40px }
table { top: 100px; border-spacing: 0 } td, th { width: 200px; height: 50px; padding: 0; text-align: left; border-bottom: 1px solid #ccc }</style><h1>Town library</h1>"""
FIELD, BRANCH, BUTTON, YEAR, PAGES = (200, 120), (200, 180), (200, 240), (350, 175), (550, 175)
HOME = f"""{STYLE}<form action="/book"><input name="title" placeholder="Title" style="top: 100px">
<select name="branch" aria-label="Branch" style="top: 160px"><option>North<option>South</select><button style="top: 220px">Search</button></form>"""
FORM_TASK = ("--template", "Find {title} at {branch}", "--slot", "title=Emma", "--slot", "branch=South")


def library():
    app = app_with(HOME)

    @app.get("/book")
    def book():
        year, pages = BOOKS.get(title := request.args["title"], ("", ""))
        row = f"<tr><td>{escape(title)}<td id=year>{year}<td>{pages}"
        return page(f"{STYLE}<table><tr><th>Title<th>Year<th>Pages{row}</table>")

    return app


def journey(page, url):
    page.goto(url)
    page.get_by_placeholder("Title").fill("Emma")
    page.get_by_label("Branch").select_option("South")
    page.get_by_role("button").click()
    return page.locator("#year").inner_text()


def search(person, title):
    person.ready().click(*FIELD)
    person.page.keyboard.type(title)
    person.click(*BUTTON)
    person.arrives("/book")
