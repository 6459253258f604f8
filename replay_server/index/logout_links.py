"""Finding the links that log out by their labels, since an address such as `/konto/ende` need not say so."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import urljoin

from replay_server import facts
from replay_server.index.entries import Entry
from replay_server.requests.fields import Call, parse
from replay_server.requests.vocabulary import LEAVING, words_in
from storage.records.http import Exchange, Request

SAMPLED_PAGES = 20  # such a link is on nearly every page of a session
LABEL_WORDS = 3  # a longer label is more likely an article about logging out


def logout_links(pages: Sequence[Entry], body_of: Callable[[Exchange], bytes]) -> Iterator[Call]:
    """The calls that the links of these recorded pages would make."""
    for page in pages[:: 1 + len(pages) // SAMPLED_PAGES]:
        exchange = page.exchange
        assert exchange.response
        for address, label in facts.links_of(exchange.response.headers, body_of(exchange)):
            if len(label.split()) <= LABEL_WORDS and words_in(label) & LEAVING:
                with suppress(ValueError):  # a page may hold an address that no client could ask for
                    as_sent = urljoin(exchange.request.url, address).encode().decode("latin-1")
                    yield parse(Request("GET", as_sent))
