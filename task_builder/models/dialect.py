"""What has been learned about the requests that one model accepts."""

from dataclasses import dataclass, replace
from typing import Any, Self

OPTIONAL = ("temperature", "response_format")


@dataclass(frozen=True)
class Dialect:
    """`cap_name` is the option that limits a reply's tokens, or None if the endpoint refuses our limit by any name."""

    cap_name: str | None = "max_tokens"
    refused: frozenset[str] = frozenset()

    def worded(self, request: dict[str, Any], cap: int) -> dict[str, Any]:
        """The request as this model takes it."""
        accepted = {name: value for name, value in request.items() if name not in self.refused}
        return accepted | {self.cap_name: cap} if self.cap_name else accepted

    def after(self, complaint: str, sent: dict[str, Any], must_cap: bool) -> Self | None:
        """The dialect to try next, without an option that the complaint names. None if it names none that was sent."""
        if self.cap_name == "max_tokens" and "max_tokens" in complaint:
            return replace(self, cap_name="max_completion_tokens")
        for name in OPTIONAL:
            if name in sent and name in complaint:
                return replace(self, refused=self.refused | {name})
        # The cap is refused under both names, so it is more than the model can write. The model's own limit will do.
        names_cap = "max_tokens" in complaint or "max_completion_tokens" in complaint
        if self.cap_name and names_cap and not must_cap:
            return replace(self, cap_name=None)
        return None
