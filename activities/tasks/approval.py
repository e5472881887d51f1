"""Approval: mails the approvers, and waits for the first of them to decide."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from activities.tasks.base import Context, DataTask
from activities.tasks.google_shapes import Notification
from activities.tasks.parameters import Text
from headrace import limits
from headrace.compiler.parameters import ANY_JSON, EXPIRATION_FORMS, PROTO, Expiration, Forms, PauseOutputs, TypeName
from headrace.errors import InvalidError, shorten
from headrace.expressions.references import names_in
from headrace.plan import Pause, Style
from headrace.spelling import Members


def _approvers(given: Any) -> list[str]:
    """Every text in Google's `{"protoValues": [{"emailAddress": {"email": ...}}]}`, in a list, or between commas."""
    if isinstance(given, dict):
        keys = ("protoValues", "proto_values", "emailAddress", "email_address", "email")
        return _approvers([given.get(key) for key in keys])
    if isinstance(given, list):
        return list(dict.fromkeys(address for item in given for address in _approvers(item)))
    return [shorten(part.strip(), 320) for part in given.split(",") if part.strip()] if isinstance(given, str) else []


def _addresses(given: Any) -> Any:
    found = _approvers(given)
    return given if names_in(found) != names_in(given) else found[0] if len(found) == 1 else found


def _notifications(given: Any) -> Any:
    listed = [{"@type": f"{PROTO}Notification", "emailAddress": {"email": address}} for address in _approvers(given)]
    return {"protoValues": listed} if names_in(listed) == names_in(given) else given


Approvers = Annotated[
    list[str],
    BeforeValidator(_approvers),
    ANY_JSON,
    TypeName("text, or a list"),
    Members(Notification),
    Forms(_addresses, _notifications),
]


class Approval(DataTask):
    names = ("SuspensionTask",)
    short_key = "approval"
    main_parameter = "notifications"
    title = "Approval"
    style = Style.CONTROL
    pauses = True
    Outputs = PauseOutputs

    notifications: Approvers = []
    """The approvers' mail addresses."""
    custom_message: Text = ""
    """Text for the mail and the page."""
    suspension_expiration: Annotated[Expiration, EXPIRATION_FORMS] = Field(default_factory=Expiration)
    """Reminders, and what happens when nobody decides."""

    @field_validator("notifications")
    @classmethod
    def _check_count(cls, approvers: list[str]) -> list[str]:
        if len(approvers) > limits.RECIPIENTS:
            raise InvalidError(f"there are more approvers than the limit of {limits.RECIPIENTS}")
        return approvers

    def compute(self, context: Context) -> None:
        expiration = self.suspension_expiration
        context.outcome.pause = Pause(
            outputs=context.body.outputs,
            expire_after=expiration.expire_after_ms or limits.WAIT.total_seconds(),
            lift_when_expired=expiration.lift_when_expired,
            remind_after=expiration.remind_after_ms,
            recipients=self.notifications,
            message=shorten(self.custom_message, limits.LOGGED_VALUE_BYTES),
        )
