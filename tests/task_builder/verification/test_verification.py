"""Verifying tasks, and what an export does with the results."""

import pytest
from flask import request

import wobrec
from recorder.loop import run
from task_builder.verification import verifier
from tests.support.hotel import STAY, book, hotel
from tests.support.origins import app_with, page


def test_twins_with_fresh_ids_are_found_again_through_frames_and_shadow_roots(serve, capture, add, workspace):
    buy = "<button id=b${Math.random()} onclick=\"fetch('/buy?n=${n}', {method: 'POST'})\">Buy</button>"
    inner = app_with(
        f"<div id=host></div><script>host.attachShadow({{mode: 'open'}}).innerHTML = [1, 2, 3].map((n) => `{buy}`).join('')</script>"
    )
    inner.add_url_rule("/buy", "buy", lambda: request.args["n"], methods=["POST"])
    outer = app_with(f"<button>Buy</button><iframe src={serve(inner).url.replace('127.0.0.1', 'localhost')}></iframe>")
    capture(
        serve(outer).url,
        lambda page, url: [page.goto(url).ok, page.frame_locator("iframe").get_by_text("Buy").nth(1).click()],
    )
    task = add("Buy the second", {}, fields=["n"])
    result = run(verifier.Verifier(workspace).verify([task]))[task.id]
    assert (result.failure, result.rewards["nothing"], result.rewards["wrong"]) == (None, 0, 0)


def test_export_leaves_out_what_fails_and_verifications_last_until_the_recording_changes(
    serve, capture, add, workspace, cli, tmp_path, monkeypatch
):
    capture(serve(hotel()).url, book)
    good, lax = (
        add(*STAY, paraphrases=["From {day}: {room}, {board}"]),
        add("Look from {day}", {"day": "2031-03-25"}, fields=["page"]),
    )
    exported = cli("export", "out.wob")
    assert (exported["tasks"], exported["left_out"][0]["task"]) == (1, lax.id)
    assert "solves it too" in exported["left_out"][0]["reason"]
    with wobrec.load(tmp_path / "out.wob").env() as env:
        assert [env.reset(seed=seed)[0]["query"] for seed in (0, 1)] == [
            good.query,
            "From 2031-03-25: Double, breakfast",
        ]
    monkeypatch.setattr(verifier, "verify_task", None)
    assert not run(verifier.Verifier(workspace).verify([good]))[good.id].failure
    workspace.add_rule("site", "static GET /")
    with pytest.raises(TypeError):
        run(verifier.Verifier(workspace).verify([good]))


def test_a_menu_that_opens_on_hover_and_a_code_editor_are_repeated(serve, capture, add, workspace):
    app = app_with(
        """<style>nav a { display: none } nav:hover a { display: block }</style><nav>Menu<a href=/edit>Edit</a></nav>"""
    )
    editor = "<div id=e contenteditable>old</div><button onclick=\"fetch('/save', {method: 'PUT', body: e.innerText})\">Save</button>"
    app.add_url_rule("/<name>", "any", lambda name: page(editor), methods=["GET", "PUT"])

    def journey(page, url):
        page.goto(url)
        page.hover("nav")
        page.get_by_text("Edit").click()
        page.click("#e")
        page.keyboard.press("Control+A")
        page.keyboard.type("new words")
        page.get_by_text("Save").click()

    capture(serve(app).url, journey)
    task = add("Write {text}", {"text": "new words"})
    assert run(verifier.Verifier(workspace).verify([task]))[task.id].failure is None
