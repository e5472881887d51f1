"""Sends mail over SMTP or, where no server is set, writes it to a folder."""

import asyncio
import logging
import re
import socket
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import EmailMessage
from email.policy import default
from email.utils import format_datetime, getaddresses
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from headrace.errors import InvalidError, TaskError
from headrace.expressions.values import quote

if TYPE_CHECKING:
    from headrace.settings import Settings

logger = logging.getLogger("headrace.mail")

# With the usual 78, a line that holds a link would be encoded and broken up.
_POLICY = default.clone(max_line_length=998)
_ADDRESS = re.compile(r"""[^\s@<>(),;:"\[\]\\\x00-\x1f]+@[\w.-]+""")


@dataclass(frozen=True)
class Mail:
    key: str  # Becomes the Message-ID, by which mail programs drop a copy that was sent again after a crash.
    subject: str
    body: str
    to: list[str]
    cc: list[str] = field(default_factory=list)
    bcc: list[str] = field(default_factory=list)
    html: bool = False


def parse_addresses(texts: list[str]) -> list[str]:
    """Each text may hold several addresses, with or without names."""
    addresses = []
    for text in filter(None, (text.replace(";", ",").strip(", \t\r\n") for text in texts)):
        found = [address for _, address in getaddresses([text])]
        if "\n" in text or "\r" in text or not found or not all(map(_ADDRESS.fullmatch, found)):
            raise InvalidError(f"{quote(text)} is not a mail address")
        addresses += found
    return addresses


class Mailer:
    def __init__(self, settings: "Settings") -> None:
        self._settings = settings

    async def send(self, mail: Mail) -> str:
        """Returns a line for the log. An error's code is 500 or more when trying again may help."""
        message = EmailMessage(policy=_POLICY)
        message["From"] = self._settings.mail_from
        message["Subject"] = " ".join(mail.subject.split())
        message["Date"] = format_datetime(datetime.now(UTC))
        message["Message-ID"] = f"<{mail.key}@headrace>"
        for header, addresses in (("To", mail.to), ("Cc", mail.cc), ("Bcc", mail.bcc)):
            if addresses:
                message[header] = ", ".join(addresses)
        message.set_content(mail.body, subtype="html" if mail.html else "plain")
        recipients = [*mail.to, *mail.cc, *mail.bcc]
        if self._settings.smtp_url:
            return await self._transmit(message, recipients, self._settings.smtp_url.get_secret_value())
        return await asyncio.to_thread(self._write, message, recipients, mail.key)

    def _write(self, message: EmailMessage, recipients: list[str], key: str) -> str:
        path = (self._settings.mail_dir or self._settings.data_dir / "mail").absolute() / f"{key}.eml"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(message.as_bytes(policy=_POLICY.clone(utf8=True)))
        except OSError as error:
            raise TaskError(f"cannot write the mail to {path}: {error.strerror}") from None
        line = f"HEADRACE_SMTP_URL is not set, so the mail to {', '.join(recipients)} was written to {path}"
        logger.info(line)
        return line

    async def _transmit(self, message: EmailMessage, recipients: list[str], url: str) -> str:
        import aiosmtplib  # Late, since `headrace check` loads this module.

        server = urlsplit(url)
        try:
            refused, _ = await aiosmtplib.send(
                message,
                recipients=recipients,
                hostname=server.hostname,
                port=server.port,
                username=server.username and unquote(server.username),
                password=server.password and unquote(server.password),
                use_tls=server.scheme == "smtps",
                local_hostname=socket.gethostname(),
            )
        except aiosmtplib.SMTPRecipientsRefused as error:
            for_good = all(refusal.code >= 500 for refusal in error.recipients)
            raise TaskError(f"the mail server refused every recipient: {error}", 400 if for_good else 503) from None
        except (aiosmtplib.SMTPException, OSError) as error:
            raise TaskError(f"the mail server at {server.hostname} did not take the mail: {error}", 503) from None
        line = f"Sent mail to {', '.join(address for address in recipients if address not in refused)}"
        return f"{line}; the server refused {', '.join(refused)}" if refused else line
