"""Sends the summary of gathered alerts, by webhook and by mail."""

import logging
from datetime import UTC, datetime, timedelta
from functools import partial

from activities.http.messages import Request
from activities.mail import Mail, parse_addresses
from activities.services import Services
from activities.supervision import patiently
from headrace.errors import HeadraceError
from headrace.expressions.values import json_text
from headrace.operations.alerts import Summary
from headrace.settings import Settings
from headrace.temporal.executions import derive_id

logger = logging.getLogger("headrace.operations")

_TRY_AGAIN = timedelta(minutes=1)


async def do_what_is_due(services: Services, settings: Settings) -> datetime | None:
    alerts = services.operations.alerts
    while (due := await alerts.due_at()) and due <= datetime.now(UTC):
        summary = await alerts.summary()
        if not await _send(services, settings, summary):
            return datetime.now(UTC) + _TRY_AGAIN
        await patiently(partial(alerts.clear, summary))
    return due


async def _send(services: Services, settings: Settings, summary: Summary) -> bool:
    """Whether anyone was reached. Trying again for one channel would repeat the alert on the other."""
    title = f"Headrace: {summary.count} failure{'s need' if summary.count > 1 else ' needs'} attention"
    text = "\n".join(f"{line['subject']} ({line['count']}): {line['example']}" for line in summary.lines)
    key, faults = derive_id("alert", str(summary.last_id), text), []
    if settings.alert_webhook:
        body = json_text({"text": f"{title}\n{text}", "count": summary.count, "alerts": summary.lines}).encode()
        request = Request(
            "POST", settings.alert_webhook.get_secret_value(), [], [("Content-Type", "application/json")], body, 30
        )
        try:
            (await services.credentials.send("", request)).raise_for_status()
        except HeadraceError as error:
            faults.append(f"the webhook failed with {error.code}")  # The message would show its address, a secret.
    if settings.alert_mail:
        try:
            to = parse_addresses(settings.alert_mail)
            await services.mailer.send(Mail(key, title, text, to, skips_refused=True, is_urgent=True))
        except HeadraceError as error:
            faults.append(error.message)
    for fault in faults:
        logger.warning("An alert could not be sent: %s", fault)
    return not faults or len(faults) < bool(settings.alert_webhook) + bool(settings.alert_mail)
