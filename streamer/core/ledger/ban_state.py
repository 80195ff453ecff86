"""Whether a worker is banned, and every way in which that can change."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from streamer.core.api.outputs import Hold


class WorkerState(StrEnum):
    """A worker is in exactly one of these."""

    ACTIVE = "active"
    HELD = "held"  # there is evidence for a ban, which is not in force
    BANNED = "banned"
    BANNED_BY_PERSON = "banned_by_person"
    TRUSTED = "trusted"


TestResult = Literal["proven", "held", "cleared"]  # by the ban test
Order = Literal["ban", "unban", "trust", "untrust"]  # by a person

BANS = WorkerState.BANNED, WorkerState.BANNED_BY_PERSON
_TESTED = WorkerState.ACTIVE, WorkerState.HELD

# What a test's result or an order does in each state. No test undoes what a person has decided.
TRANSITIONS: dict[TestResult | Order, dict[WorkerState, WorkerState]] = {
    "proven": dict.fromkeys(_TESTED, WorkerState.BANNED),
    "held": dict.fromkeys(_TESTED, WorkerState.HELD),
    "cleared": dict.fromkeys((*_TESTED, WorkerState.BANNED), WorkerState.ACTIVE),
    "ban": dict.fromkeys(WorkerState, WorkerState.BANNED_BY_PERSON),
    "unban": dict.fromkeys(WorkerState, WorkerState.ACTIVE),
    "trust": dict.fromkeys(WorkerState, WorkerState.TRUSTED),
    "untrust": {state: state for state in WorkerState} | {WorkerState.TRUSTED: WorkerState.ACTIVE},
}


class BanState(Struct, frozen=True, omit_defaults=True):
    """A worker's state, with its grounds. An undo puts the earlier one back."""

    state: WorkerState = WorkerState.ACTIVE
    hold: Hold | None = None  # why, while HELD
    reason: str = ""
    message: str = ""  # what a banned worker is told
    banned_at: int | None = None  # how many labels they had given at their first ban

    def allows(self, change: TestResult | Order) -> bool:
        """Say whether a change applies in this state."""
        return self.state in TRANSITIONS[change]

    def after(
        self,
        change: TestResult | Order,
        labels: int,
        reason: str = "",
        message: str = "",
        hold: Hold | None = None,
    ) -> "BanState":
        """Return the state after a change that it allows, for a worker with this many labels.

        >>> after = BanState().after("proven", 40, "Answers at random.").after("trust", 55)
        >>> after.state.value, after.hold, after.reason, after.message, after.banned_at
        ('trusted', None, '', '', 40)
        """
        state = TRANSITIONS[change][self.state]
        if change == "untrust" and state is self.state:
            return self
        is_first_ban = self.banned_at is None and state in BANS
        return BanState(state, hold, reason, message, labels if is_first_ban else self.banned_at)
