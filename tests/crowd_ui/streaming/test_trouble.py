from crowd_ui.streaming.trouble import INCOMPLETE, Trouble
from recorder.browser.tab import Tab
from tests.support.recordings import client, got


def test_missed_data_is_told_until_the_worker_next_acts():
    page = client([got("GET /", "Home"), got("GET /suggest?q=Bos", "[]")])
    trouble, tab = Trouble(page.episode, []), Tab(None, "target", "session")
    page("GET /suggest?q=Bos")
    assert trouble.words(tab) == ""
    page("GET /suggest?q=Oslo", sec_fetch_dest="empty")
    assert trouble.words(tab) == INCOMPLETE
    page.episode.tick()
    assert trouble.words(tab) == ""
