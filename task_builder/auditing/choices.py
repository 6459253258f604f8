"""What an agent could click on a page, and whether the recording has what that asks for."""

import string
from dataclasses import dataclass, field
from urllib.parse import quote, urldefrag, urljoin

from recorder.browser.renderings import is_actionable
from replay_server.browser.session import OfflineDriver
from replay_server.episodes.episode import Episode
from replay_server.facts import is_shell
from replay_server.requests import roles
from replay_server.requests.fields import parse
from storage.records.demonstration import Step
from storage.records.http import Request, header, without

CLICKED_ROLES = ("link", "button", "tab", "menuitem")
REDIRECT_LIMIT = 5


@dataclass(frozen=True)
class Choice:
    """A link or a button. `url` is where a link leads, or "" if only a click can tell what it does."""

    role: str
    name: str
    url: str
    uid: str = field(compare=False)

    @property
    def click(self) -> Step:
        return Step("click", uid=self.uid)


async def choices_on(driver: OfflineDriver) -> list[Choice]:
    """Those that are shown, or would be after scrolling. Links that lead to one address count once."""
    view = await driver.look(with_attributes=True)
    here = urldefrag(view.url).url
    found: dict[object, Choice] = {}
    for node in view.dom:
        if node["role"] in CLICKED_ROLES and is_actionable(node) and not node.get("hidden") and not node["covered"]:
            url = _address(view.url, node.get("attributes", {}).get("href", ""))
            choice = Choice(node["role"], node["name"], "" if url == here else url, node["uid"])
            found.setdefault(choice.url or choice, choice)
    return list(found.values())


def _address(page: str, href: str) -> str:
    try:
        url = urldefrag(urljoin(page, href)).url
    except ValueError:
        return ""
    return quote(url, safe=string.punctuation) if url.startswith(("http://", "https://")) else ""


def leads_to_a_page(episode: Episode, url: str) -> bool:
    """Whether the recording would answer this link in the episode's state, to the end of its redirects.

    That cannot be told of a page that its scripts fill, since their requests may miss.
    """
    pages = (each.asked.request for each in reversed(episode.served) if roles.opens_page(each.asked.request))
    headers = next(pages, Request("GET", url)).headers
    headers = without(headers, {"content-type", "content-length", "origin", "host"})
    for _ in range(REDIRECT_LIMIT):
        served = episode.peek(Request("GET", url, headers))
        if served is None or not 300 <= served.status < 400:
            return served is not None and not is_shell(served.headers, served.body())
        url = urljoin(url, header(served.headers, "location"))
    return False


def needed_misses(episode: Episode) -> int:
    """How many pages, data requests and writes have had no recording. A missing picture stops no agent."""
    requests = (miss.request for _, miss in episode.misses if miss.needed)
    return sum(not _is_file(episode, request) for request in requests)


def _is_file(episode: Episode, request: Request) -> bool:
    is_picture = header(request.headers, "accept").startswith("image/")
    return is_picture or episode.index.role_of(parse(request), request) == "asset"
