import json
import pickle

from recorder.browser.action_errors import BehindDialog, Covered, ErrorText, is_caused_by
from recorder.browser.retrying import ATTEMPT_LIMIT, Retry
from storage.records.demonstration import KeyEvent, Step

CLICK = [Step("click", "e1")]


def given_for(error):
    """All that a retry asks for when every attempt meets this error."""
    retry = Retry(CLICK)
    return list(iter(lambda: retry.next(error), None))


def test_a_covered_element_gets_a_wait_and_then_one_escape():
    given = given_for(ErrorText.of(Covered("e1 is covered by <div>.")))
    assert given[:6] == [CLICK, [], CLICK, [KeyEvent("Escape")], CLICK, []]
    assert given.count(CLICK) == ATTEMPT_LIMIT


def test_a_dialog_is_accepted():
    assert given_for(ErrorText.of(BehindDialog("A dialog is open.")))[1] == [Step("dialog", value="accept")]


def test_a_pages_words_in_an_error_choose_no_remedy():
    assert all(each in (CLICK, []) for each in given_for('<a> "A dialog is open, covered" is not on the page.'))


def test_an_error_is_text_that_keeps_its_kind_in_another_process():
    error = pickle.loads(pickle.dumps(ErrorText.of(Covered("e1 is covered."))))
    assert json.dumps(error) == '"e1 is covered."'
    assert is_caused_by(error, Covered)
