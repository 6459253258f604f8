"""What a language model is told when it drives a browser."""

import base64
import logging
from collections.abc import Sequence

from pydantic import BaseModel

from recorder.browser.observe import Node, Pixels, encode
from recorder.browser.renderings import accessibility_tree
from task_builder.models.client import DATA_NOTE, Message, Model, Unreadable, as_data

log = logging.getLogger(__name__)

PAGE_LIMIT = 12_000  # characters of the page in a prompt
HISTORY = 15  # earlier actions in a prompt
REPEAT_LIMIT = 8  # equal actions in a row, at which the model is taken to be stuck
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
Each element of the page has its uid in brackets. Reply with one action, as in {{"action": "click(uid='e7')"}}.
{DATA_NOTE}"""
ENDINGS = {
    "answer": "When the page shows the answer, give its element with answer(uid=...), or its value with "
    "answer(text=...). If the task cannot be done, answer N/A.",
    "report": "When the page shows the facts, describe them in a few sentences with answer(text=...).",
}


class Acted(BaseModel, extra="forbid"):
    action: str


def acting_messages(
    query: str, ending: str, url: str, dom: Sequence[Node], history: Sequence[str], error: str = ""
) -> list[Message]:
    """The prompt for the next action. A page that is too long is cut down to what is in sight."""
    page = accessibility_tree(dom)
    if len(page) > PAGE_LIMIT:
        page = accessibility_tree([node for node in dom if node["visible"]])[:PAGE_LIMIT]
    parts = [f"Task: {query}", ENDINGS.get(ending, ""), as_data(f"{url}\n{page}")]
    if history:
        parts.append("\n".join(["So far:", *history[-HISTORY:]]))
    if error:
        parts.append(f"That failed: {error}")
    return [{"role": "system", "content": ACTING}, {"role": "user", "content": "\n\n".join(filter(None, parts))}]


class Pilot:
    """Asks a model for one action after another. It gives up when the model repeats itself, or is unreadable."""

    def __init__(self, model: Model, ending: str) -> None:
        self._model = model
        self._ending = ending
        self._history: list[str] = []

    def next(self, query: str, url: str, dom: Sequence[Node], error: str, marks: Pixels | None = None) -> str | None:
        """The next action, or None to give up. `marks` is a screenshot to show the model."""
        messages = acting_messages(query, self._ending, url, dom, self._history, error)
        if marks is not None:
            address = f"data:image/jpeg;base64,{base64.b64encode(encode(marks)).decode()}"
            words = {"type": "text", "text": messages[-1]["content"]}
            messages[-1]["content"] = [words, {"type": "image_url", "image_url": {"url": address}}]
        try:
            action = self._model.fill(Acted, messages, max_tokens=400).action
        except Unreadable:
            log.debug("Giving up: the model's reply is unreadable")
            return None
        self._history.append(action)
        if self._history[-REPEAT_LIMIT:].count(action) == REPEAT_LIMIT:
            log.debug("Giving up: the model chose one action %d times in a row", REPEAT_LIMIT)
            return None
        return action
