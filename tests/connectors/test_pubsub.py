"""Pub/Sub's deleted topics and narrow roles, on a stand-in."""

import asyncio
from contextlib import aclosing

import pytest

from activities.connectors.messages.backend import Outgoing
from activities.connectors.messages.options import PubSubOptions
from activities.connectors.messages.pubsub import PubSub
from headrace.errors import TaskError
from tests.support.pubsub import PubSubStandIn

TOPIC, SUBSCRIPTION = "projects/shop/topics/orders", "projects/shop/subscriptions/billing"


@pytest.fixture
async def stand_in():
    server = PubSubStandIn()
    server.topics.add(TOPIC)
    await server.start()
    yield server
    await server.stop()


def opened(stand_in, **options):
    return aclosing(PubSub("pubsub://shop", PubSubOptions(emulator=stand_in.address, **options)))


async def test_a_subscription_whose_topic_was_deleted_is_drained_and_then_reported(stand_in):
    seen = []

    async def offer(message):
        seen.append(message.content)
        return True

    async with opened(stand_in) as backend, asyncio.timeout(30):
        await backend.subscribe("orders", "billing")
        await backend.publish(Outgoing(topic="orders", data=b"last", id=""))
        stand_in.subscriptions[SUBSCRIPTION].topic = "_deleted-topic_"
        with pytest.raises(TaskError, match=f"topic of {SUBSCRIPTION} was deleted"):
            await backend.deliver("billing", offer)
    assert seen == [b"last"]


@pytest.mark.parametrize(
    ("granted", "options"),
    [
        ({TOPIC: "pubsub.topics.publish"}, {"topic": "orders"}),
        ({SUBSCRIPTION: "pubsub.subscriptions.consume"}, {"subscriptions": {"orders": "billing"}}),
    ],
)
async def test_the_role_of_a_publisher_or_a_subscriber_passes_the_test(stand_in, granted, options):
    async with opened(stand_in, **options) as backend:
        stand_in.granted = granted
        assert await backend.test() == "Pub/Sub, projects/shop"
        stand_in.granted = {}
        with pytest.raises(TaskError) as refused:
            await backend.test()
    assert refused.value.code == 403
