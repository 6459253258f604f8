"""What a language model is told when it drives a browser."""

import base64
import logging
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from recorder.browser.observe import Node, Pixels, encode
from recorder.browser.renderings import accessibility_tree
from task_builder.models.client import DATA_NOTE, Message, Model, as_data
from task_builder.models.replies import Reply

log = logging.getLogger(__name__)

PAGE_LIMIT = 12_000  # characters of the page in a prompt
HISTORY = 15  # earlier actions in a prompt
REPEAT_LIMIT = 8  # equal actions in a row, at which the model is taken to be stuck
ACTION_TOKENS = 600
ACTING = f"""You operate a web browser to carry out a task. Your actions are these:
click(uid='e7')
text_input(text='words', uid='e7')
change(value='an option', uid='e7')
upload(name='a file', uid='e7')
submit(uid='e7')
press(key='Enter')
scroll(x=0, y=400)
back()
say(utterance='words for the instructor, if there is one')
answer(uid='e7')
answer(text='words')
done()
infeasible(reason='why the task cannot be done')
Each element of the page has its uid in brackets. Reply with one action, as in {{"action": "click(uid='e7')"}}.
You may add "reason", with one short sentence.
{DATA_NOTE}"""
ENDINGS = {
    "action": "When you have done all that the task asks, finish with done().",
    "answer": "When the page shows the answer, give its element with answer(uid=...), or its value with "
    "answer(text=...).",
    "report": "When the page shows the facts, describe them in a few sentences with answer(text=...).",
}
IF_INFEASIBLE = "If the task cannot be done on this site, say so with infeasible()."


class Acted(BaseModel, extra="forbid", json_schema_extra={"required": ["action", "reason"]}):
    # A strict schema must require every field. A server that ignores the schema may still leave the reason out.
    # The action comes first, so that a model tuned on exported chats, which give no reasons, chooses as it learned to.
    action: str
    reason: str = Field(default_factory=str)


def acting_messages(
    query: str,
    ending: str,
    url: str,
    dom: Sequence[Node],
    history: Sequence[str],
    error: str = "",
    files: Mapping[str, Sequence[str]] | None = None,
) -> list[Message]:
    """The prompt for the next action. A page that is too long is cut down to what is in sight.

    `files` has lists of file names under their headings, such as the downloads so far.
    """
    page = accessibility_tree(dom)
    if len(page) > PAGE_LIMIT:
        page = accessibility_tree([node for node in dom if node["visible"]])[:PAGE_LIMIT]
    how_to_end = f"{ENDINGS.get(ending, '')} {IF_INFEASIBLE}".strip()
    parts = [f"Task: {query}", how_to_end, as_data(f"{url}\n{page}")]
    for heading, names in (files or {}).items():
        if names:
            parts.append(f"{heading}:\n" + as_data("\n".join(names)))
    if history:
        parts.append("\n".join(["So far:", *history[-HISTORY:]]))
    if error:
        parts.append(f"That failed: {error}")
    return [{"role": "system", "content": ACTING}, {"role": "user", "content": "\n\n".join(filter(None, parts))}]


class Pilot:
    """Asks a model for one action after another. It gives up when the model repeats itself.

    `reasoning` is what the model thought and said about its last action, and `tokens` what all its replies have taken.
    """

    def __init__(self, model: Model, ending: str) -> None:
        self._model = model
        self._ending = ending
        self._history: list[str] = []
        self.reasoning = ""
        self.tokens = {"prompt": 0, "completion": 0}

    def next(
        self,
        query: str,
        url: str,
        dom: Sequence[Node],
        error: str,
        marks: Pixels | None = None,
        files: Mapping[str, Sequence[str]] | None = None,
    ) -> str | None:
        """The next action, or None to give up. `marks` is a screenshot to show the model. May raise `Unreadable`."""
        messages = acting_messages(query, self._ending, url, dom, self._history, error, files)
        if marks is not None:
            address = f"data:image/jpeg;base64,{base64.b64encode(encode(marks)).decode()}"
            words = {"type": "text", "text": messages[-1]["content"]}
            messages[-1]["content"] = [words, {"type": "image_url", "image_url": {"url": address}}]
        self.reasoning = ""
        acted = self._model.fill(Acted, messages, ACTION_TOKENS, self._note)
        self._add_reasoning(acted.reason)
        self._history.append(acted.action)
        if self._history[-REPEAT_LIMIT:].count(acted.action) == REPEAT_LIMIT:
            log.debug("Giving up: the model chose one action %d times in a row", REPEAT_LIMIT)
            self._add_reasoning(f"(Stopped, because the model chose {acted.action} {REPEAT_LIMIT} times in a row.)")
            return None
        return acted.action

    def _note(self, reply: Reply) -> None:
        self.tokens["prompt"] += reply.prompt_tokens
        self.tokens["completion"] += reply.completion_tokens
        words_before_json, _, _ = reply.text.partition("{")
        self.reasoning = reply.reasoning
        self._add_reasoning(words_before_json.partition("```")[0])

    def _add_reasoning(self, text: str) -> None:
        self.reasoning = f"{self.reasoning}\n{text}".strip()
