import pytest

from replay_server.requests.fields import parse
from storage.records.demonstration import Element
from storage.records.tasks import Target
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.form import FormCheck
from task_builder.checks.shown import showing_of
from task_builder.checks.view import EpisodeView, Submission
from tests.support.bundles import HOME, find
from tests.support.recordings import ORIGIN, request

WHO = Target(f"POST {ORIGIN}/who", {"form.name": "Ada", "form.tags": "a"})
WHERE = Target(f"POST {ORIGIN}/where", {"json.city": "Oslo"}, {"json.action": "save"})


def score(*sent):
    submissions = [Submission(parse(request(line, body)), "submit", step) for step, (line, body) in enumerate(sent)]
    result = FormCheck((WHO, WHERE)).judge(EpisodeView("", ORIGIN, submissions, False, dict))
    return round(result.reward, 2), result.success, result.done


def test_a_form_of_several_pages_earns_credit_by_pair():
    who, where = ("POST /who", "tags=a&name=Ada&other=1"), ("POST /where", {"city": "Oslo", "action": "save"})
    assert score(who) == (0.67, False, False)
    assert score(who, where) == (1, True, True)
    assert score(("POST /who", "name=Bob&tags=a"), where) == (0.67, False, True)
    assert score(("POST /who", "name=Bob&tags=a"), who, where) == (1, True, True)
    assert score(("POST /who", "name=Ada&tags=a&tags=b"), where) == (0.67, False, True)
    assert score(who, ("POST /where", {"city": "Oslo", "action": "preview"})) == (0.67, False, False)


SEARCH = {"/": "<form action=/s><input id=q name=q oninput=\"fetch('/s?q=' + value)\"></form>", "/s?q=tea": "Tea"}


def test_a_request_sent_while_typing_does_not_end_the_episode(play):
    env, observation = play(SEARCH, check=FormCheck((Target(f"GET {HOME}/s", {"query.q": "tea"}),)))
    field = find(observation, id="q")["uid"]
    assert [env.step(f"text_input('{text}', '{field}')")[2] for text in ("tex", "tea")] == [False, False]
    assert env.step(f"submit('{field}')")[1:3] == (1, True)


@pytest.mark.parametrize("allowed", [False, True])
def test_typing_the_results_url_is_no_solution_unless_allowed(play, allowed):
    env, _ = play(SEARCH, check=FormCheck((Target(f"GET {HOME}/s", {"query.q": "tea"}),), allowed))
    assert env.step("load('/s?q=tea')")[4]["success"] == allowed


TABLE = """<button onclick="t.innerHTML = t.innerHTML">Redraw</button><table id=t>
    <tr><td>Tea<td class=c1><b class=tea>$5</b><tr><td>Jam<td><b class=jam>$5</b><tr><td>Egg<td><b class=egg>$7</b></table>"""


def price(row, name, text):
    return Element("b", text=text, context=f"{name} {text}", path=f"body[1]/table[1]/tbody[1]/tr[{row}]/td[2]/b[1]")


def test_the_grader_accepts_the_answers_and_nothing_near_them(play):
    env, _ = play(
        TABLE, check=AnswerCheck("b", (price(1, "Tea", "$5"), price(3, "Egg", "$7")), ("$5", "$7"), f"{HOME}/")
    )

    def succeeds(*picks):
        redrawn = env.step(f"click('{find(env.reset()[0], tag='button')['uid']}')")[0]
        return env.step(f"answer(uid={[find(redrawn, **each)['uid'] for each in picks]})")[4]["success"]

    assert all(succeeds({"classes": name}) for name in ("tea", "egg", "c1"))
    assert not any(succeeds(pick) for pick in ({"classes": "jam"}, {"text": "Tea"}, {"tag": "tr"}, {"tag": "body"}))
    assert not succeeds({"classes": "tea"}, {"classes": "jam"})


def test_every_element_may_be_required(play):
    check = AnswerCheck("b", (price(1, "Tea", "$5"), price(3, "Egg", "$7")), ("$5", "$7"), f"{HOME}/", every=True)
    env, _ = play(TABLE, check=check)
    for text, success in (("$5", False), ("$7\\n$5", True), ("$5\\n$7\\n$9", False)):
        env.reset()
        assert env.step(f"answer(text='{text}')")[4]["success"] == success


def test_a_check_that_only_names_requests_takes_the_last_write_as_it_always_has():
    bodies = ("name=Bob&tags=a", "name=Ada&tags=a&seats=99")
    sent = [Submission(parse(request("POST /who", each)), "submit", n, change="write") for n, each in enumerate(bodies)]
    assert FormCheck((WHO,)).judge(EpisodeView("", ORIGIN, sent, False, dict)).success


def test_a_page_with_no_body_tag_is_read_by_its_rows():
    page = b"<title>Club</title><link rel=icon><nav>Home</nav><main><ul><li>Tea <b>10:00</b><li>Jam</ul></main>"
    showing = showing_of((("Content-Type", "text/html"),), page, ["Tea"])
    assert [(each.text, each.part) for each in showing.texts] == [("Tea", "row"), ("10:00", "row"), ("Jam", "other")]
