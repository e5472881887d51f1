"""Send Email."""

import html
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from activities.mail import Mail, parse_addresses
from activities.services import Services
from activities.tasks.base import Context, EffectTask
from activities.tasks.parameters import Text, Texts, lower
from headrace import limits
from headrace.compiler.parameters import Verbatim
from headrace.errors import InvalidError
from headrace.expressions.references import expand_text, names_in, split, text_of
from headrace.expressions.values import Variables


class SendEmail(EffectTask):
    names = ("EmailTask",)
    title = "Send Email"
    google_only = ("GmrEmailResponseOutput",)

    to: Texts = Field([], alias="To")
    """The recipients: an address, several between commas, or a list."""
    cc: Texts = Field([], alias="Cc")
    """Those who get a copy."""
    bcc: Texts = Field([], alias="Bcc")
    """Those who get a copy that the others do not see."""
    subject: Text = Field("", alias="Subject")
    """The subject line."""
    text_body: Verbatim[Text] = Field("", alias="TextBody")
    """The message."""
    body_format: Annotated[Literal["text", "plain_text", "html"], BeforeValidator(lower)] = Field(
        "text", alias="BodyFormat"
    )
    """How the message is read. In HTML a value is escaped, unless the body is exactly one variable."""
    needs_recipient: bool = Field(False, alias="ThrowNoRequiredInputException")
    """Whether having no recipient fails the task."""

    def reads(self) -> Iterable[str]:
        return names_in(self.text_body)

    async def run(self, context: Context, services: Services) -> None:
        to, cc, bcc = map(parse_addresses, (self.to, self.cc, self.bcc))
        if (count := len(to + cc + bcc)) > limits.RECIPIENTS:
            raise InvalidError(f"it has {count} recipients, above the limit of {limits.RECIPIENTS}")
        if not count and self.needs_recipient:
            raise InvalidError("it has no recipient; set To")
        if not count:
            context.log("No mail was sent, since there is no recipient")
            return
        is_html = self.body_format == "html"
        body = (_expand_html if is_html else expand_text)(self.text_body, context.variables)
        context.log(await services.mailer.send(Mail(context.idempotency_key, self.subject, body, to, cc, bcc, is_html)))


def _expand_html(template: str, variables: Variables) -> str:
    """A value inside the page stays text. A variable that is the whole body is the page itself."""
    pieces = list(split(template.strip(), variables))
    escape = html.escape if len(pieces) > 1 else str
    return "".join(piece if isinstance(piece, str) else escape(text_of(piece, variables)) for piece in pieces)
