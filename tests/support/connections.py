"""Connections, the tasks and triggers that use them, and a client of RabbitMQ to look for oneself."""

import asyncio

import aio_pika

from tests.support.documents import task
from tests.support.server import V1, Execution, unique
from tests.support.waiting import eventually


def bind(server, url="", name=None, **fields):
    return server.ok("PUT", f"/connections/{name or unique('connection')}", {"url": url, **fields})["name"]


def connector(task_id, connection, operation, then=(), **parameters):
    given = {"connectionName": f"projects/p/locations/l/connections/{connection}", "operation": operation}
    return task("GenericConnectorTask", task_id, then, given | parameters)


def pubsub_trigger(topic):
    return {"triggerType": "CLOUD_PUBSUB_EXTERNAL", "properties": {"Subscription name": f"project_{topic}"}}


def connector_trigger(connection, subscription="events"):
    properties = {"Connection name": connection, "Subscription name": subscription}
    return {"triggerType": "INTEGRATION_CONNECTOR_TRIGGER", "properties": properties}


def runs_of(flow):
    found = flow.server.ok("GET", f"{V1}/integrations/{flow.name}/executions").get("executions", [])
    return [Execution(flow.server, item["name"].rpartition("/")[2]) for item in found]


class Exchange:
    """A topic on RabbitMQ."""

    def __init__(self, rabbit, name):
        self._rabbit = rabbit
        self.name = name

    def _use(self, work):
        async def connected():
            async with await aio_pika.connect(self._rabbit.url) as connection:
                channel = await connection.channel(on_return_raises=True)
                return await work(channel, await channel.declare_exchange(self.name, "topic", durable=True))

        return asyncio.run(connected())

    def send(self, text, **properties):
        """Tries until a queue takes it, since a trigger subscribes a moment after it is published."""

        async def publish(_, exchange):
            try:
                return await exchange.publish(aio_pika.Message(text.encode(), **properties), "")
            except aio_pika.exceptions.DeliveryError:
                return None

        eventually(lambda: self._use(publish))

    def received(self):
        """The bodies that have come since the last call. The first call subscribes."""

        async def drain(channel, exchange):
            queue = await channel.declare_queue(f"watching.{self.name}", durable=True)
            await queue.bind(exchange, "#")
            bodies = []
            while message := await queue.get(no_ack=True, fail=False):
                bodies.append(message.body.decode())
            return bodies

        return self._use(drain)
