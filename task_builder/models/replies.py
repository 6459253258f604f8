"""Reads a chat completion, in the several forms that OpenAI-compatible servers give it."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

# Thinking comes first. Some chat templates put the opening tag in the prompt, so only the closing one is in the reply.
# A reply that begins as JSON has no thinking, whatever tags it quotes.
TAGGED_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)|(?!\s*\{)(.*?)</think>", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    """What a model answered. `reasoning` is its thinking, where the server shows that, and is never part of `text`."""

    text: str
    reasoning: str = ""
    refusal: str = ""
    finish_reason: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    thinking_tokens: int = 0

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason == "length"

    @property
    def shows_thinking(self) -> bool:
        """Whether tokens went on something other than the text."""
        return bool(self.reasoning or self.thinking_tokens) or (self.is_cut_off and not self.text)


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None


class _Choice(BaseModel):
    message: _Message = _Message()  # Azure leaves it out when its filter has stopped the reply
    finish_reason: str | None = None


class _UsageDetails(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _UsageDetails | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_reply(body: object) -> Reply:
    """Raises pydantic's `ValidationError` if the body is no chat completion."""
    completion = _Completion.model_validate(body)
    choice = completion.choices[0]
    message = choice.message
    parts = message.content if isinstance(message.content, list) else []
    text = _text_of(message.content)
    thoughts = [message.reasoning_content or message.reasoning, *(_text_of(part.thinking) for part in parts)]
    if tagged := TAGGED_THINKING.match(text):
        thoughts.append(tagged[1] or tagged[2])
        text = text[tagged.end() :]
    usage = completion.usage or _Usage()
    prompt_tokens = usage.prompt_tokens or 0
    completion_tokens = usage.completion_tokens or 0
    # Some servers bill thinking only in the total.
    unlisted_tokens = max(0, (usage.total_tokens or 0) - prompt_tokens - completion_tokens)
    details = usage.completion_tokens_details or _UsageDetails()
    return Reply(
        text=_encodable(text),
        reasoning=_encodable("\n".join(each for each in thoughts if each and isinstance(each, str))),
        refusal=message.refusal or "".join(part.refusal or "" for part in parts),
        finish_reason=choice.finish_reason or "",
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens + unlisted_tokens,
        thinking_tokens=details.reasoning_tokens or unlisted_tokens,
    )


def _text_of(content: str | list[_Part] | None) -> str:
    if isinstance(content, list):
        return "".join(part.text or "" for part in content if part.type in ("text", "output_text"))
    return content or ""


def _encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no file can."""
    return text.strip().encode(errors="replace").decode()
