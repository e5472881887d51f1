"""Feeds Pub/Sub and connector-event triggers from the brokers that their connections are bound to."""

import asyncio
import logging
from collections.abc import Hashable
from dataclasses import dataclass

from activities.connectors.messages import Broker, Message
from activities.connectors.pool import Connectors
from headrace import health
from headrace.chores import describe, surviving
from headrace.errors import UnavailableError
from headrace.plan import Trigger
from headrace.service.intake import Intake
from headrace.store.vault import Vault
from headrace.triggers.base import Event
from headrace.triggers.registry import event_kind_of

logger = logging.getLogger("headrace.triggers")

_LOOK_SECONDS = 1
_RETRY_SECONDS = 30


@dataclass(frozen=True)
class _Feed:
    integration: str
    broker: Broker
    trigger: Trigger

    @property
    def identity(self) -> Hashable:
        """What a new version or binding must not change, if the feed is to go on."""
        return self.integration, self.broker, self.trigger.id, self.trigger.topic, self.trigger.variable


class Feeds:
    def __init__(self, intake: Intake, vault: Vault, connectors: Connectors) -> None:
        self._intake = intake
        self._vault = vault
        self._connectors = connectors

    async def run(self) -> None:
        """Follow what is published and bound. Every worker does, and they share each trigger's messages."""
        running: dict[Hashable, tuple[_Feed, asyncio.Task[None]]] = {}
        logged: set[str] = set()
        async with asyncio.TaskGroup() as group:
            while True:
                with surviving("following triggers"):
                    wanted, complaints = await self._wanted()
                    for identity in running.keys() - wanted.keys():
                        feed, consuming = running.pop(identity)
                        consuming.cancel()
                        logger.info("%s no longer listens to the topic %s", feed.integration, feed.trigger.topic)
                    for identity in wanted.keys() - running.keys():
                        running[identity] = wanted[identity], group.create_task(self._consume(wanted[identity]))
                    for complaint in complaints - logged:
                        logger.warning("%s", complaint)
                    logged = complaints
                await asyncio.sleep(_LOOK_SECONDS)

    async def _wanted(self) -> tuple[dict[Hashable, _Feed], set[str]]:
        """Also says why any other feed cannot be had, since that must not stop these."""
        brokers = {item.name for item in await self._vault.all("connection") if item.body["family"] == "messages"}
        feeds, complaints = [], set()
        for published in await self._intake.versions.all_published() if brokers else ():
            for trigger in filter(event_kind_of, published.plan.triggers.values()):
                if name := next((name for name in trigger.connections if name in brokers), None):
                    try:
                        broker = await self._connectors.get(name)
                    except UnavailableError:
                        raise  # The store is away, which is no reason to end a feed that runs.
                    except Exception as error:
                        cause = describe(error)
                        complaints.add(f"{published.plan.integration} cannot listen to {trigger.topic}: {cause}")
                        continue
                    if isinstance(broker, Broker):  # It may have been bound anew since it was listed.
                        feeds.append(_Feed(published.plan.integration, broker, trigger))
        return {feed.identity: feed for feed in feeds}, complaints

    async def _consume(self, feed: _Feed) -> None:
        async def handle(message: Message) -> None:
            time = message.publish_time.isoformat()
            event = Event(message.id, message.content, message.attributes, time, message.ordering_key)
            await self._intake.take_from_broker(feed.integration, feed.trigger, event)

        logger.info("%s listens to the topic %s", feed.integration, feed.trigger.topic)
        while True:
            try:
                # By the trigger's id, since its number can change with its place in the document.
                await feed.broker.consume(feed.trigger.topic, f"{feed.integration}-{feed.trigger.id}", handle)
            except Exception as error:
                fault = f"{feed.integration} cannot listen to the topic {feed.trigger.topic}: {describe(error)}"
                logger.error("%s", fault)
                health.report("listening to brokers", fault, lasts=2 * _RETRY_SECONDS)
            await asyncio.sleep(_RETRY_SECONDS)
