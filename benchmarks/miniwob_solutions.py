"""Scripted solutions of 20 MiniWoB tasks, and an agent that follows them."""

import re

import wobrec

ORDINALS = {"1st": 0, "2nd": 1, "3rd": 2}


def find(page, place=0, **wanted):
    area = (node for node in page["dom"] if node["id"] != "query" and node["visible"] and node["box"][1] >= 48)
    return [node for node in area if all(node[key] == value for key, value in wanted.items())][place]


def quoted(page):
    return re.findall('"(.*?)"', page["query"])


def submit(page):
    return find(page, id="subbtn")


def click_by_id(*ids):
    return lambda look: (find(look(), id=each) for each in ids)


def type_and_submit(*ids, text=lambda page, place: quoted(page)[place]):
    def solve(look):
        for place, field in enumerate(ids):
            yield find(look(), id=field)
            yield text(look(), place)
        yield submit(look())

    return solve


def tick(look):
    for word in re.split(r", ", re.search(r"Select (.*) and click", look()["query"])[1]):
        if word != "nothing":
            yield find(look(), tag="input", name=word)
    yield submit(look())


def collapsible(look):
    yield find(look(), tag="h3")
    yield submit(look())


def solved_sum(page, _):
    left, sign, right = find(page, id="math-problem")["text"].split()[:3]
    return str({"+": int(left) + int(right), "-": int(left) - int(right), "x": int(left) * int(right)}[sign])


# A solution yields elements to click and text to type, looking at wobrec's observation as it goes.
SOLUTIONS = {
    "click-test": click_by_id("subbtn"),
    "click-test-2": click_by_id("subbtn"),
    "click-test-transfer": click_by_id("subbtn"),
    "click-button-sequence": click_by_id("subbtn", "subbtn2"),
    "focus-text": click_by_id("tt"),
    "focus-text-2": lambda look: [find(look(), ORDINALS[re.search(r"\d\w\w", look()["query"])[0]], tag="input")],
    "click-button": lambda look: [find(look(), tag="button", text=quoted(look())[0])],
    "click-link": lambda look: [find(look(), classes="alink", text=quoted(look())[0])],
    "click-dialog": lambda look: [next(node for node in look()["dom"] if "titlebar-close" in node["classes"])],
    "click-tab": lambda look: [find(look(), tag="a", text=re.search(r"Tab #\d", look()["query"])[0])],
    "click-checkboxes": tick,
    "click-checkboxes-transfer": tick,
    "click-option": tick,
    "click-collapsible": collapsible,
    "enter-text": type_and_submit("tt"),
    "enter-text-dynamic": type_and_submit("tt"),
    "enter-text-2": type_and_submit(
        "tt", text=lambda page, _: (str.upper if "upper" in page["query"] else str.lower)(quoted(page)[0])
    ),
    "enter-password": type_and_submit("password", "verify", text=lambda page, _: quoted(page)[0]),
    "login-user": type_and_submit("username", "password"),
    "simple-arithmetic": type_and_submit("math-answer", text=solved_sum),
}


class Scripted:
    """`wobrec eval --agent benchmarks/miniwob_solutions.py:Scripted`. It tells the task by the page's address."""

    label = "script:miniwob_solutions"

    def __init__(self):
        self.page = self.moves = None

    def act(self, observation):
        self.page = observation
        if self.moves is None:
            self.moves = list(SOLUTIONS[re.search(r"([\w-]+)\.html", observation["url"])[1]](lambda: self.page))
        if not self.moves:
            return None
        uid = self.moves.pop(0)["uid"]
        if self.moves and isinstance(self.moves[0], str):
            return wobrec.Step("text_input", uid, value=self.moves.pop(0))
        return wobrec.Step("click", uid)
