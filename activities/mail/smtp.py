"""Hands a mail to an SMTP server."""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote, urlsplit

import aiosmtplib

from activities.mail.addresses import parse_sender
from activities.mail.message import Mail, compose
from headrace.errors import TaskError

logger = logging.getLogger("headrace.mail")

_REPLY_SECONDS = 60
_TRIAL_SECONDS = 20
# A server may scan a mail before it confirms it, and giving up would invite a duplicate. RFC 5321, 4.5.3.2.6.
_CONFIRMATION_SECONDS = 600
_ELSEWHERE = "someone@example.com"
# By what the library or OpenSSL says.
_CAUSES = {
    "STARTTLS extension not supported": "it offers no STARTTLS; use smtps://, or add ?starttls=optional to its URL",
    "AUTH extension is not supported": "it offers no login on this connection; use its port for TLS, or give no login",
    "WRONG_VERSION_NUMBER": "that port does not begin with TLS; use smtp:// in place of smtps://",
    "waiting for server ready": "it sent no greeting; if that port begins with TLS, as 465 does, use smtps://",
}


@asynccontextmanager
async def _client(url: str, seconds: float) -> AsyncIterator[aiosmtplib.SMTP]:
    server = urlsplit(url)
    # This machine's own server has a self-signed certificate until someone changes that, and needs no TLS at all.
    is_local_relay = server.scheme == "smtp" and _is_loopback(server.hostname or "") and not server.username
    async with aiosmtplib.SMTP(
        hostname=server.hostname,
        port=server.port,
        use_tls=server.scheme == "smtps",
        start_tls=False if _starttls(url) == "never" else needs_starttls(url) or None,
        validate_certs=needs_starttls(url) or not is_local_relay,
        local_hostname=socket.gethostname(),
        timeout=seconds,
    ) as client:
        # Not while connecting, where a refusal sends no QUIT, and Exim would keep the connection for 30 s.
        if server.username:
            await client.login(unquote(server.username), unquote(server.password or ""))
        yield client


async def greet(sender: str, url: str) -> tuple[str, str]:
    """Begin as for a mail, and send none. Returns what worked, and a doubt if there is one."""
    server, origin, doubt = urlsplit(url), parse_sender(sender).addr_spec, ""
    try:
        async with _client(url, _TRIAL_SECONDS) as client:
            await client.mail(origin, options=[] if origin.isascii() else ["SMTPUTF8"], encoding="utf-8")
            if not server.username:
                try:
                    await client.rcpt(_ELSEWHERE)
                except aiosmtplib.SMTPRecipientRefused as refusal:
                    doubt = (
                        f"without a login it refuses {_ELSEWHERE} ({_cause(refusal)})" if refusal.code >= 500 else ""
                    )
    except (aiosmtplib.SMTPException, OSError) as error:
        raise TaskError(f"the mail server at {server.hostname} cannot be used: {_cause(error)}", _code(error)) from None
    return f"the mail server at {server.hostname} takes mail from {origin}", doubt


async def transmit(mail: Mail, sender: str, url: str) -> str:
    try:
        async with _client(url, _REPLY_SECONDS) as client:
            refused = await _hand_over(client, mail, sender)
    except (aiosmtplib.SMTPException, OSError) as error:
        host = urlsplit(url).hostname
        raise TaskError(f"the mail server at {host} did not take the mail: {_cause(error)}", _code(error)) from None
    line = f"Sent mail to {', '.join(address for address in mail.recipients if address not in refused)}"
    if refused:
        line += f"; the server refused {_list(refused)}"
        logger.warning("The mail server refused %d of the recipients of the mail %s", len(refused), mail.key)
    return line


def needs_starttls(url: str) -> bool:
    return urlsplit(url).scheme == "smtp" and _starttls(url) == "required"


def _starttls(url: str) -> str:
    """Unless the URL says otherwise, a password leaves this machine only under TLS."""
    server = urlsplit(url)
    usual = "required" if server.password and not _is_loopback(server.hostname or "") else "optional"
    return dict(parse_qsl(server.query)).get("starttls", usual)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _hand_over(client: aiosmtplib.SMTP, mail: Mail, sender: str) -> dict[str, aiosmtplib.SMTPRecipientRefused]:
    """Step by step, since the library's own way sends a mail of which some recipients were refused."""
    origin = parse_sender(sender).addr_spec
    if client.is_ehlo_or_helo_needed:  # After TLS has begun, the server must say again what it supports.
        await client.ehlo()
    foreign = [address for address in (origin, *mail.recipients) if not address.isascii()]
    refused: dict[str, aiosmtplib.SMTPRecipientRefused] = {}
    if foreign and not client.supports_extension("smtputf8"):
        cause = "it lacks SMTPUTF8, so an address must be ASCII before its @"
        if origin in foreign:
            raise aiosmtplib.SMTPSenderRefused(553, cause, origin)
        refused = {address: aiosmtplib.SMTPRecipientRefused(553, cause, address) for address in foreign}
    utf8 = bool(foreign) and not refused
    content = await asyncio.to_thread(compose, mail, sender, to_file=False, utf8=utf8)
    options = ["SMTPUTF8", "BODY=8BITMIME"] if utf8 else []
    if client.supports_extension("size"):
        options.append(f"SIZE={len(content)}")
    encoding = "utf-8" if utf8 else "ascii"
    await client.mail(origin, options=options, encoding=encoding)
    for address in [address for address in mail.recipients if address not in refused]:
        try:
            await client.rcpt(address, encoding=encoding)
        except aiosmtplib.SMTPRecipientRefused as refusal:
            refused[address] = refusal
    _require_recipients(mail, refused)
    try:
        await client.data(content, timeout=_CONFIRMATION_SECONDS)
    except OSError as error:
        cause = f"the mail server did not confirm the mail ({error}), but may deliver it; a retry could send it twice"
        raise TaskError(cause, 504) from None
    return refused


def _require_recipients(mail: Mail, refused: dict[str, aiosmtplib.SMTPRecipientRefused]) -> None:
    """Nobody has the mail yet, so after a failure here a retry or a replay sends it to nobody twice."""
    final = [address for address, refusal in refused.items() if refusal.code >= 500]
    is_deferred, some_accepted = len(final) < len(refused), len(refused) < len(mail.recipients)
    failure = f"no mail was sent, since the mail server refused {_list(refused)}"
    if len(final) == len(mail.recipients):
        raise TaskError(failure, 400)
    if final and not mail.skips_refused:
        raise TaskError(
            f"{failure}; correct the recipients, or set SkipRefusedRecipients to send it to the others", 400
        )
    if is_deferred and not (mail.is_urgent and some_accepted):
        raise TaskError(f"{failure}; it may take the mail later, so let the task retry", 503)


def _list(refused: dict[str, aiosmtplib.SMTPRecipientRefused]) -> str:
    return ", ".join(f"{address} ({_cause(refusal)})" for address, refusal in refused.items())


def _code(error: Exception) -> int:
    """SMTP's 5xx is final and its 4xx is not, which is the reverse of HTTP."""
    if not isinstance(error, aiosmtplib.SMTPResponseException) or error.code < 500:
        return 503
    return 401 if isinstance(error, aiosmtplib.SMTPAuthenticationError) or error.code == 530 else 400


def _cause(error: Exception) -> str:
    if isinstance(error, aiosmtplib.SMTPAuthenticationError):
        return f"it refused the login ({error.code} {error.message})"
    if isinstance(error, aiosmtplib.SMTPSenderRefused):
        return f"it refused a mail from {error.sender} ({error.code} {error.message})"
    if isinstance(error, aiosmtplib.SMTPResponseException):
        return f"{error.code} {error.message}"
    if isinstance(untrusted := error.__cause__ or error, ssl.SSLCertVerificationError):
        reason = untrusted.verify_message.rstrip(".")
        return f"its certificate is not trusted ({reason}); check the host's name, or add its CA to SSL_CERT_FILE"
    return next((cause for sign, cause in _CAUSES.items() if sign in str(error)), str(error))
