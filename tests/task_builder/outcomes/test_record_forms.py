"""A register whose one form shows a record, edits it and takes notes on it, and has a field named as a search is."""

import pytest
from flask import redirect, request
from markupsafe import escape

import wobrec
from replay_server.index.index import Index
from storage.records.demonstration import Step
from task_builder.expansion.positions import choices_by_position
from tests.support.bundles import write_unverified
from tests.support.origins import app_with, page


class Register:
    def __init__(self):
        self.reset()
        self.app = app = app_with("<a href=/trees/1>Old oak</a> <a href=/trees/2>Willow</a> <a href=/trees/0>Plant</a>")
        app.add_url_rule("/trees/<int:number>", view_func=self.tree, methods=["GET", "POST"])

    def reset(self):
        blank = {"title": "", "height": "", "keywords": "", "notes": ()}
        oak = blank | {"title": "Old oak", "height": "12", "notes": ("Leans west", "Buy watches")}
        self.trees = [blank, oak, blank | {"title": "Willow", "height": "7"}]

    def tree(self, number):
        if request.method == "POST":
            return self.save(number, request.form)
        tree = self.trees[number]
        inputs = "".join(
            f'<input name={name} value="{escape(tree[name])}">' for name in ("title", "height", "keywords")
        )
        strike = "<form method=post><button name=strike value={}>Strike</button></form>"
        notes = "".join(f"<li>{escape(note)} {strike.format(n)}" for n, note in enumerate(tree["notes"]))
        form = f"<form method=post>{inputs}<textarea name=note></textarea><button>Submit</button></form>"
        form = form.replace("<button>", "<input type=submit name=go value=Onwards><button>") if number else form
        return page(f"<h1>Tree</h1>{form}<ul>{notes}</ul>")

    def save(self, number, form):
        tree = dict(self.trees[number])
        tree |= {name: form[name] for name in ("title", "height", "keywords") if name in form}
        kept = [note for n, note in enumerate(tree["notes"]) if str(n) != form.get("strike")]
        tree["notes"] = [*kept, *filter(None, [form.get("note")])]
        if number:
            self.trees[number] = tree
            return redirect(f"{request.path}?said=tree%20{number}%20saved" if number > 2 else request.path)
        self.trees.append(tree)
        return redirect(f"/trees/{len(self.trees) - 1}?said=tree%20{len(self.trees) - 1}%20planted")


@pytest.fixture
def site():
    return Register()


def saving(link, *forms):
    def attempt(visitor):
        for form in forms:
            visitor.home().follow(link).press("Submit", **form)

    return attempt


def test_a_note_may_be_in_any_words(demonstrate, add, misjudged):
    demonstrate("Willow", {"note": "Needs pruning soon"}, "Submit")
    assert not misjudged(
        add("Add a note to {tree}", {"tree": "Willow"}),
        right_other_words=saving("Willow", {"note": "Looks well"}),
        wrong_no_note=saving("Willow", {}),
        wrong_other_tree=saving("Old oak", {"note": "Looks well"}),
    )


def test_an_edit_may_carry_a_note_but_may_not_fill_the_records_blank(demonstrate, add, misjudged):
    demonstrate("Willow", {"height": "9"}, "Submit")
    assert not misjudged(
        add("Set the height of {tree} to {metres}", {"tree": "Willow", "metres": "9"}),
        right_with_a_note=saving("Willow", {"height": "9", "note": "Measured today"}),
        right_corrected=saving("Willow", {"height": "8"}, {"height": "9"}),
        right_undone=saving("Willow", {"keywords": "wet"}, {"height": "9", "keywords": ""}),
        wrong_keywords=saving("Willow", {"height": "9", "keywords": "wet"}),
    )


def test_a_second_new_record_fails_though_only_its_own_form_shows_it(demonstrate, add, misjudged):
    demonstrate("Plant", {"title": "Rowan"}, "Submit")
    assert not misjudged(
        add("Plant a tree named {name}", {"name": "Rowan"}),
        right_with_keywords=saving("Plant", {"title": "Rowan", "keywords": "berries"}),
        right_corrected=lambda visitor: (
            visitor.follow("Plant").press("Submit", title="Rown").press("Submit", title="Rowan")
        ),
        wrong_twice=saving("Plant", {"title": "Rowan"}, {"title": "Rowan"}),
        wrong_one_more=saving("Plant", {"title": "Rowan"}, {"title": "Hazel"}),
    )


def test_reloading_the_miss_page_is_no_second_try(demonstrate, add, workspace, tmp_path):
    demonstrate("Willow", {"note": "Needs pruning soon"}, "Submit")
    write_unverified(workspace, [add("Add a note to {tree}", {"tree": "Willow"})], tmp_path / "out.wob")
    with wobrec.load(tmp_path / "out.wob").env(until="done") as env:
        seen, _ = env.reset(seed=0)
        for kind, tag, text in (
            ("click", "a", "Willow"),
            ("text_input", "textarea", ""),
            ("click", "button", "Submit"),
        ):
            node = next(each for each in seen["dom"] if (each["tag"], each["text"]) == (tag, text))
            seen, *_ = env.step(Step(kind, uid=node["uid"], value="" if text else "Looks well"))
        assert [each["method"] for each in env.step("reload()")[-1]["misses"]][-1] == "POST"
        assert env.step("done()")[-1]["success"]


def test_an_expansion_warns_of_a_rows_button_that_no_slot_names(demonstrate, add, workspace):
    demonstrate("Old oak", lambda page: page.get_by_text("Strike").last.click())
    index = Index(workspace.recording("site"))
    (warning,) = choices_by_position(add("Strike the spam from {tree}", {"tree": "Old oak"}), index)
    assert 'one of 2 buttons "Strike"' in warning
    named = add("Strike {note} from {tree}", {"tree": "Old oak", "note": "Buy watches"})
    assert not list(choices_by_position(named, index))
