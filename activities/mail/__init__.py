"""Sends mail over SMTP or, where no server is set, writes it to a folder."""

import asyncio
import logging
from typing import TYPE_CHECKING

from activities.mail.addresses import parse_addresses
from activities.mail.message import Mail, compose
from headrace.errors import TaskError

if TYPE_CHECKING:
    from headrace.settings import Settings

__all__ = ["Mail", "Mailer", "parse_addresses"]

logger = logging.getLogger("headrace.mail")

# Servers turn away a client that opens many: Exim takes 20 from all its clients together.
_CONNECTIONS = 5


class Mailer:
    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        self._connections = asyncio.Semaphore(_CONNECTIONS)

    async def send(self, mail: Mail) -> str:
        """Returns a line for the log. An error's code is 500 or more when trying again may help."""
        if not self._settings.smtp_url:
            return await asyncio.to_thread(self._write, mail)
        from activities.mail.smtp import transmit  # Late, since `headrace check` loads this module.

        async with self._connections:
            return await transmit(mail, self._settings.mail_from, self._settings.smtp_url.get_secret_value())

    async def test(self) -> tuple[str, str]:
        from activities.mail.smtp import greet

        assert self._settings.smtp_url
        return await greet(self._settings.mail_from, self._settings.smtp_url.get_secret_value())

    def _write(self, mail: Mail) -> str:
        path = (self._settings.mail_dir or self._settings.data_dir / "mail").absolute() / f"{mail.key}.eml"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(compose(mail, self._settings.mail_from, to_file=True, utf8=True))
        except OSError as error:
            raise TaskError(f"cannot write the mail to {path}: {error.strerror}") from None
        logger.info("HEADRACE_SMTP_URL is not set, so a mail was written to %s", path)  # An address may be masked.
        return f"HEADRACE_SMTP_URL is not set, so the mail to {', '.join(mail.recipients)} was written to {path}"
