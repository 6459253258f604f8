"""Finding the locales and the charset of the pages that a visit was shown."""

import logging
from collections.abc import Iterator

from lxml import etree, html
from werkzeug.http import parse_options_header

from replay_server.index.index import Index
from replay_server.requests.charsets import codec_named
from storage.records.http import header, media_type
from task_builder.authoring.slots import Language
from task_builder.text.locales import DEFAULTS, known_locales

log = logging.getLogger(__name__)

HEAD_BYTES = 4096  # a page declares its language and charset at its start


def language_of(index: Index, visit: str) -> Language:
    """The pages' own languages come first, and then the locale of the browser, unless that is only the default."""
    declared = list(_declarations(index, visit))
    of_pages = known_locales(tag for tag, _ in declared)
    recorded = known_locales([index.timelines[visit].visit.conditions.locale])
    locales = tuple(dict.fromkeys([*of_pages, *(each for each in recorded if each not in DEFAULTS)]))
    codec = next((codec for _, codec in declared if codec != "utf-8"), "utf-8")
    log.debug("Visit %s has the locales %s and the charset %s", visit, locales, codec)
    return Language(locales, codec)


def _declarations(index: Index, visit: str) -> Iterator[tuple[str, str]]:
    """The language tag and the codec of each page."""
    for entry in index.timelines[visit].entries:
        response = entry.exchange.response
        if not entry.is_page or not response or response.status != 200 or "html" not in media_type(response.headers):
            continue
        try:
            root = html.document_fromstring(index.body(entry.exchange)[:HEAD_BYTES])
        except etree.LxmlError:  # it is empty
            continue
        content_types = [
            header(response.headers, "content-type"),
            *(meta.get("content", "") for meta in root.iter("meta")),
        ]
        labels = [parse_options_header(each)[1].get("charset") for each in content_types]
        labels += [meta.get("charset") for meta in root.iter("meta")]
        tag = root.get("lang") or header(response.headers, "content-language").partition(",")[0]
        yield tag, codec_named(next(filter(None, labels), "utf-8"))
