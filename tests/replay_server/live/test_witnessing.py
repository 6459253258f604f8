"""What is sent to a live site when a visit ends."""

from flask import make_response, redirect, request

from tests.support.origins import app_with, page


def test_a_witness_is_read_after_its_flash_message_and_without_deleted_cookies(serve, capture, workspace):
    app = app_with("<form method=post action=/korb><button>Rein</button></form>")

    @app.post("/korb")
    def put_in():
        answer = redirect("/korb")
        answer.set_cookie("hinweis", "Danke")
        return answer

    @app.get("/korb")
    def basket():
        answer = make_response(page(f"<h1>Korb {request.cookies.get('hinweis', 'ohne Hinweis')}</h1>"))
        answer.set_cookie("hinweis", "weg", max_age=0)
        return answer

    def journey(page, url):
        page.goto(url)
        page.click("button")
        page.get_by_text("Korb Danke").wait_for()

    capture(serve(app).url, journey)
    recording = workspace.recording("site")
    [settled] = [each for each in recording.exchanges if each.witness and each.request.url.endswith("/korb")]
    assert b"Korb ohne Hinweis" in recording.blob(settled.response.body)
