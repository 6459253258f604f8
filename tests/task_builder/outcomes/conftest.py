"""Making a task on the village's site, and judging attempts at it that its demonstration never made."""

import pytest

import wobrec
from tests.support.bundles import write_unverified
from tests.support.live import visitor
from tests.support.village import Village, Visitor


@pytest.fixture
def site():
    """The site on which `demonstrate` records. A file of tests may put its own in this one's place."""
    return Village()


@pytest.fixture
def village(serve, site):
    site.url = serve(site.app).url
    return site


@pytest.fixture
def demonstrate(village, capture):
    """Each word is a link or a button to click, and a dict has text for the fields that it names."""

    def run(*moves):
        def journey(page, url):
            page.goto(url)
            for move in moves:
                if callable(move):
                    move(page)
                elif isinstance(move, dict):
                    for name, text in move.items():
                        page.fill(f"[name={name}]", text)
                else:
                    page.get_by_text(move, exact=True).click()

        village.reset()
        capture(village.url, journey)

    return run


@pytest.fixture
def verdicts(village, workspace, tmp_path):
    """Plays named attempts at a task, on the live site unless `live` is None, and gives each one's score.

    An attempt that returns a text gives that as its answer.
    """

    def play(task, live="only", **attempts):
        out = tmp_path / f"{len(list(tmp_path.glob('*.wob')))}.wob"
        write_unverified(workspace, [task], out)
        options = {"live": live, "allow_writes": True, "workspace": workspace.folder} if live else {}
        scores = {}
        for name, attempt in attempts.items():
            village.reset()
            with wobrec.load(out).host(task.id, **options) as episode, visitor(village.url, episode.proxy) as client:
                ended = attempt(Visitor(client))
                scores[name] = episode.score(answer=ended if isinstance(ended, str) else None)
        return scores

    return play


@pytest.fixture
def misjudged(verdicts):
    """The attempts whose verdict is not what their name says. A wrong one must also earn less than a right one."""

    def play(task, **attempts):
        scores = verdicts(task, **attempts)
        return {
            name: score
            for name, score in scores.items()
            if (score["success"], score["reward"] == 1) != (name.startswith("right"),) * 2 or score["undecided"]
        }

    return play
