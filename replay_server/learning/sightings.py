"""What one recorded request shows about itself: what it carried, what caused it, and how it was answered."""

import orjson

from replay_server import facts
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.keys import MARK
from replay_server.requests.typed_values import ENTERING
from storage.records.demonstration import Step
from storage.records.passwords import is_password_input

# PUT, PATCH and DELETE mean a change by definition, and so do these answers.
AMBIGUOUS_METHODS = ("POST", "SEND")
CHANGE_STATUSES = (201, 202, 204, 205)
# People compose these in order to hand them over, not to look something up.
HANDED_OVER = ("email", "file")
CHOICE_TYPES = ("radio", "checkbox")
BUTTON_TYPES = ("hidden", "submit", "button", "image", "reset")
QUOTED_LENGTH = 3  # shorter texts turn up in others by chance
BARE_BODY = 40  # bytes: an answer this short, such as {"count": 3}, has no room for results


def steps_on_page(entry: Entry, index: Index) -> list[Step]:
    """The steps that were taken on the page that sent the request, up to the one that it followed."""
    steps = index.recording.steps.get(entry.exchange.visit, ())
    if entry.step is None or entry.step >= len(steps):
        return []
    return [step for step in steps[: entry.step + 1] if step.url == steps[entry.step].url]


def steps_carried(entry: Entry, index: Index) -> list[Step]:
    """The steps whose text, choice or file the request holds."""
    entering = (step for step in steps_on_page(entry, index) if step.kind in (*ENTERING, "upload"))
    return [step for step in entering if _carries(entry, step)]


def _carries(entry: Entry, step: Step) -> bool:
    texts = [upload.name for upload in step.uploads] or [step.typed.strip()]
    values = own_values(entry)
    # One or two letters are part of almost anything, so they have to be a whole value.
    return any(text in values or (len(text) >= QUOTED_LENGTH and text in value) for text in texts for value in values)


def typed_into(entry: Entry, index: Index) -> set[str]:
    """The texts that the request holds. An editor's socket gets a few keys at a time, which stand for the whole."""
    steps = steps_carried(entry, index)
    if entry.message is not None:
        steps += [step for step in steps_on_page(entry, index)[-1:] if step.kind in ENTERING]
    return {step.typed.strip() for step in steps}


def was_told_unasked(socket: Entry, text: str, index: Index) -> bool:
    """Whether the site sent the text over a socket on which the page never did."""
    pieces = socket.exchange.pieces(index.body(socket.exchange))
    senders = {message.from_client for message, data in pieces if text.encode() in data}
    return senders == {False}


def own_values(entry: Entry) -> set[str]:
    """The values of its query and its body, without noise and tokens."""
    return {
        plain_value(value).strip()
        for name, value in entry.reduced.fields.items()
        if not name.startswith(("path.", "header."))
        and not value.startswith(MARK)
        and not vocabulary.FORGERY_NAMES.search(leaf(name))
    } - {""}


def sign_of_writing(entry: Entry, index: Index) -> str | None:
    """What in the request itself, or in its answer, says that it changes something."""
    call, response = entry.call, entry.exchange.response
    if call.method not in AMBIGUOUS_METHODS:
        return f"{call.method} means a change"
    if roles.graphql_role(call) == "write":
        return "it is a GraphQL mutation"
    if response and response.status in CHANGE_STATUSES:
        return f"it was answered with status {response.status}"
    inputs = [step.element.attributes for step in steps_carried(entry, index) if step.element]
    if any(map(is_password_input, inputs)) or any(vocabulary.is_password_field(name) for name in call.fields):
        return "it carried a password"
    if any(each.get("type") in HANDED_OVER for each in inputs):
        return "it carried an e-mail address or a file"
    if said := roles.words(call) & vocabulary.WRITING:
        return f'its address has a word such as "{min(said)}"'
    steps = steps_on_page(entry, index)
    if entry.deliberate and steps and (said := _words_on_button(steps[-1]) & vocabulary.BUTTON_WRITING):
        return f'its button has a word such as "{min(said)}"'
    return None


def is_certain_write(entry: Entry, index: Index) -> bool:
    """Whether the user sent it and it has a sign of writing, so that it explains any change that follows."""
    if roles.is_safe_by_protocol(entry.call):
        return entry.role == "write"
    return entry.deliberate and entry.role != "beacon" and sign_of_writing(entry, index) is not None


def _words_on_button(step: Step) -> frozenset[str]:
    if step.kind != "click" or not step.element or step.element.role != "button":
        return frozenset()
    return vocabulary.words_in(f"{step.element.name} {step.element.text}")


def was_only_acknowledged(entry: Entry, index: Index) -> bool:
    """Whether a background request's answer says no more than "done". An empty answer to typing found nothing."""
    exchange, body = entry.exchange, index.body(entry.exchange)
    if entry.message is not None or roles.is_redirect(exchange):
        return False
    if not body.strip():
        return entry.deliberate or exchange.response is None or exchange.response.status != 200
    is_bare = entry.deliberate and len(body) < BARE_BODY and body.lstrip().startswith(b"{") and b"[" not in body
    is_echo = any(step.typed.encode() in body for step in steps_carried(entry, index))
    return roles.only_acknowledges(exchange, body) or (is_bare and not is_echo)


def reading_of(entry: Entry, index: Index) -> facts.Reading:
    response = entry.exchange.response
    if response is None:
        return facts.Reading(0, (), entry.at)
    return facts.read(response.status, response.headers, index.body(entry.exchange), entry.at)


def controls_of(entry: Entry, index: Index) -> tuple[set[str], set[str]]:
    """The names of the page's fields that take text, and of those that offer a choice."""
    steps = steps_on_page(entry, index)
    texts: set[str] = set()
    choices: set[str] = set()
    for node in orjson.loads(index.blob(steps[-1].dom)) if steps and steps[-1].dom else ():
        attributes = node.get("attributes", {})
        if node["tag"] == "select" or attributes.get("type") in CHOICE_TYPES:
            choices.add(attributes.get("name", ""))
        elif node["tag"] in ("input", "textarea") and attributes.get("type") not in BUTTON_TYPES:
            texts.add(attributes.get("name", ""))
    return texts - {""}, choices - {""}
