"""A mail, and its bytes."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.header import Header
from email.message import EmailMessage
from email.policy import default
from email.utils import format_datetime
from urllib.parse import quote

from activities.mail.addresses import parse_sender
from activities.named_files import OCTETS, NamedFile

# With the usual 78, a line that holds a link would be encoded and broken up.
_LONGEST_LINE = 998


@dataclass(frozen=True)
class Mail:
    key: str  # Becomes the Message-ID, by which mail programs drop a copy that was sent again after a crash.
    subject: str
    body: str
    to: list[str]
    cc: list[str] = field(default_factory=list)
    bcc: list[str] = field(default_factory=list)
    html: bool = False
    attachments: list[NamedFile] = field(default_factory=list)
    skips_refused: bool = False  # Whether it goes to the others when the server refuses a recipient for good.
    is_urgent: bool = False  # Whether it does when the server puts one off, as greylisting does.

    @property
    def recipients(self) -> list[str]:
        return list(dict.fromkeys([*self.to, *self.cc, *self.bcc]))


def compose(mail: Mail, sender: str, *, to_file: bool, utf8: bool) -> bytes:
    """`utf8` lets headers hold UTF-8. A file also keeps the blind copies, and its text as people can read it."""
    policy = default.clone(utf8=utf8, refold_source="none", linesep="\n" if to_file else "\r\n")
    message = EmailMessage(policy=policy.clone(max_line_length=_LONGEST_LINE) if to_file else policy)
    message["From"] = parse_sender(sender)
    subject = " ".join(mail.subject.split())
    if "=?" in subject or not (subject.isascii() or to_file):
        # Set in the usual way, text that looks like an encoded word would be decoded, line breaks included.
        message.set_raw("Subject", Header(subject, "utf-8", header_name="Subject").encode())
    else:
        message["Subject"] = subject
    message["Date"] = format_datetime(datetime.now(UTC))
    message.set_raw("Message-ID", f"<{mail.key}@headrace>")
    for header, addresses in (("To", mail.to), ("Cc", mail.cc), ("Bcc", mail.bcc if to_file else [])):
        if addresses:
            message[header] = ", ".join(addresses)
    fits = max(map(len, mail.body.encode().splitlines()), default=0) <= _LONGEST_LINE
    plain = "7bit" if mail.body.isascii() else "8bit" if to_file else ""
    message.set_content(mail.body, subtype="html" if mail.html else "plain", cte=(fits and plain) or "quoted-printable")
    if mail.attachments:
        message.make_mixed()
    for file in mail.attachments:
        message.attach(_attachment(file, EmailMessage(policy=policy)))
    return message.as_bytes()


def _attachment(file: NamedFile, part: EmailMessage) -> EmailMessage:
    """Always in base64, since mail changes the line ends of text."""
    part.set_content(file.content, *OCTETS.split("/"))
    # MIME forbids base64 for these two.
    if not file.content_type.lower().startswith(("message/", "multipart/")):
        part.replace_header("Content-Type", file.content_type)
    if "=?" in file.name:  # It would be decoded, as in a subject.
        part.set_raw("Content-Disposition", f"attachment; filename*=utf-8''{quote(file.name, safe='')}")
    else:
        part.add_header("Content-Disposition", "attachment", filename=file.name)
    return part
