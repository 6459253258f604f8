"""Who is at a dialogue, who has gone or fallen silent, and so who is paid if it ends early."""

PARTNER = {"instruct": "navigate", "navigate": "instruct"}
RELOAD_SECONDS = 3  # a shorter absence is a page that is being reloaded
SILENT_SECONDS = 90

GONE = "Your partner has gone. We wait a minute for them. You can leave now, and are paid."
GONE_BEFORE_START = "Your partner has gone. If they do not come back soon, you can wait for another."
SILENT = "Your partner has not answered for a while. You can leave now, and are paid."


class Attendance:
    """Follows the two roles. Times are seconds on any one clock."""

    def __init__(self) -> None:
        self._left_at: dict[str, float] = {}  # of those who are away now
        self._unanswered_since: dict[str, float] = {}  # when each spoke, if their partner has done nothing since
        self._took_part: set[str] = set()
        self._has_begun = False

    def arrives(self, role: str) -> None:
        self._left_at.pop(role, None)

    def leaves(self, role: str, now: float) -> None:
        self._left_at[role] = now

    def acts(self, role: str) -> None:
        self._took_part.add(role)
        self._unanswered_since.pop(PARTNER[role], None)

    def speaks(self, role: str, now: float) -> None:
        self.acts(role)
        self._has_begun = True
        self._unanswered_since.setdefault(role, now)

    def away_for(self, role: str, now: float) -> float:
        return now - self._left_at.get(role, now)

    def news_for(self, role: str, now: float) -> str:
        """What this worker should know about their partner, or ""."""
        if self.away_for(PARTNER[role], now) >= RELOAD_SECONDS:
            return GONE if self._has_begun else GONE_BEFORE_START
        return SILENT if self._is_kept_waiting(role, now) else ""

    def unpaid_if_ended_by(self, role: str, now: float) -> str:
        """The role that is not paid if this one ends the dialogue now, or "" if both are.

        That is whoever went first. One who gives up on a silent partner has not walked out on them.
        """
        partner = PARTNER[role]
        own_absence, partners_absence = self.away_for(role, now), self.away_for(partner, now)
        if partners_absence - own_absence >= RELOAD_SECONDS:
            return partner
        if len(self._left_at) == 2 and own_absence - partners_absence < RELOAD_SECONDS:
            return ""  # both were cut off at once
        if self._is_kept_waiting(role, now - own_absence):
            return self.bystander()
        return role

    def bystander(self) -> str:
        """A role that has neither said nor done anything, or ""."""
        return next((role for role in PARTNER if role not in self._took_part), "")

    def _is_kept_waiting(self, role: str, now: float) -> bool:
        return now - self._unanswered_since.get(role, now) > SILENT_SECONDS
