"""Hands a mail to an SMTP server."""

import asyncio
import logging
import socket
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote, urlsplit

import aiosmtplib

from activities.mail.addresses import parse_sender
from activities.mail.message import Mail, compose
from headrace.errors import TaskError

logger = logging.getLogger("headrace.mail")


def _client(url: str) -> aiosmtplib.SMTP:
    server = urlsplit(url)
    return aiosmtplib.SMTP(
        hostname=server.hostname,
        port=server.port,
        username=server.username and unquote(server.username),
        password=server.password and unquote(server.password),
        use_tls=server.scheme == "smtps",
        start_tls=True if needs_starttls(url) else None,
        local_hostname=socket.gethostname(),
    )


async def greet(url: str) -> str:
    """Connect and log in as for a mail, and send none."""
    host = urlsplit(url).hostname
    try:
        async with _client(url) as client:
            await client.noop()
    except (aiosmtplib.SMTPException, OSError) as error:
        raise TaskError(f"the mail server at {host} cannot be used: {_cause(error)}", 503) from None
    return f"the mail server at {host} answers"


async def transmit(mail: Mail, sender: str, url: str) -> str:
    server = urlsplit(url)
    try:
        async with _client(url) as client:
            refused = await _hand_over(client, mail, sender)
    except (aiosmtplib.SMTPException, OSError) as error:
        about_the_mail = isinstance(error, aiosmtplib.SMTPSenderRefused | aiosmtplib.SMTPDataError)
        code = 400 if about_the_mail and getattr(error, "code", 0) >= 500 else 503
        raise TaskError(f"the mail server at {server.hostname} did not take the mail: {_cause(error)}", code) from None
    line = f"Sent mail to {', '.join(address for address in mail.recipients if address not in refused)}"
    if refused:
        line += f"; the server refused {_list(refused)}"
        logger.warning("The mail server refused %d of the recipients of the mail %s", len(refused), mail.key)
    return line


def needs_starttls(url: str) -> bool:
    """Unless the URL says otherwise, a password leaves this machine only under TLS."""
    server = urlsplit(url)
    usual = "required" if server.password and not _is_loopback(server.hostname or "") else "optional"
    return server.scheme == "smtp" and dict(parse_qsl(server.query)).get("starttls", usual) != "optional"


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
    if len(refused) == len(mail.recipients) or (refused and not mail.skips_refused):
        # Nobody has the mail yet, so a retry or a replay sends it to nobody twice.
        some = len(refused) < len(mail.recipients)
        remedy = "; correct the recipients, or set SkipRefusedRecipients to send it to the others" if some else ""
        for_good = [refusal.code >= 500 for refusal in refused.values()]
        code = 400 if (all if mail.skips_refused else any)(for_good) else 503
        raise TaskError(f"no mail was sent, since the mail server refused {_list(refused)}{remedy}", code)
    await client.data(content)
    return refused


def _list(refused: dict[str, aiosmtplib.SMTPRecipientRefused]) -> str:
    return ", ".join(f"{address} ({_cause(refusal)})" for address, refusal in refused.items())


def _cause(error: Exception) -> str:
    if "STARTTLS extension not supported" in str(error):
        return "it offers no STARTTLS; use smtps://, or end HEADRACE_SMTP_URL with ?starttls=optional"
    return f"{error.code} {error.message}" if isinstance(error, aiosmtplib.SMTPResponseException) else str(error)
