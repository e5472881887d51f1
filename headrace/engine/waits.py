"""What a task can wait for once its work is done: a timer or a decision."""

from dataclasses import dataclass
from datetime import timedelta

from headrace.engine.outcome import Outcome
from headrace.engine.records import Decision, Suspension
from headrace.plan import SHORTEST_PAUSE, Pause


@dataclass(frozen=True)
class Wait:
    """A timer, or the wait for a suspension's decision, which expires after `duration`."""

    duration: timedelta
    suspension: Suspension | None = None

    @property
    def pauses(self) -> bool:
        return self.suspension is not None or self.duration >= SHORTEST_PAUSE


def on_expiry(pause: Pause) -> Decision:
    return Decision(state="LIFTED" if pause.lift_when_expired else "REJECTED", result="Expired")


def outcome_of(pause: Pause, decision: Decision) -> Outcome:
    lifted = decision.state == "LIFTED"
    result = decision.result or ("Resolved" if lifted else "Rejected")
    return Outcome(writes={pause.outputs["isApproved"]: lifted, pause.outputs["suspensionResult"]: result})
