"""A stand-in for Pub/Sub on loopback. It speaks the real gRPC protocol, but imitates only what we rely on."""

import itertools
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import grpc
from google import pubsub_v1 as types
from google.iam.v1.iam_policy_pb2 import TestIamPermissionsRequest, TestIamPermissionsResponse

from tests.support.stubs import free_port

_ACK_SECONDS = 3  # Whatever a subscription asks for, so that tests need not wait a minute.


@dataclass
class Subscription:
    topic: str
    messages: dict = field(default_factory=dict)
    hidden_until: dict = field(default_factory=dict)


class PubSubStandIn:
    """Its messages outlive `stop`."""

    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"
        self.topics = set()
        self.subscriptions = {}
        self.granted = None  # With a resource's one permission here, the caller may look at no topic.
        self._ids = itertools.count(1)

    async def start(self):
        def method(answer, request):
            def serialize(reply):
                return type(reply).serialize(reply) if reply is not None else b""

            return grpc.unary_unary_rpc_method_handler(answer, request.deserialize, serialize)

        publisher = {
            "Publish": method(self._publish, types.PublishRequest),
            "GetTopic": method(self._get_topic, types.GetTopicRequest),
            "ListTopics": method(self._list_topics, types.ListTopicsRequest),
        }
        subscriber = {
            "CreateSubscription": method(self._create_subscription, types.Subscription),
            "GetSubscription": method(self._get_subscription, types.GetSubscriptionRequest),
            "Pull": method(self._pull, types.PullRequest),
            "Acknowledge": method(self._acknowledge, types.AcknowledgeRequest),
            "ModifyAckDeadline": method(self._modify_ack_deadline, types.ModifyAckDeadlineRequest),
        }
        permissions = grpc.unary_unary_rpc_method_handler(
            self._test_permissions, TestIamPermissionsRequest.FromString, TestIamPermissionsResponse.SerializeToString
        )
        self._server = grpc.aio.server(
            handlers=[
                grpc.method_handlers_generic_handler("google.iam.v1.IAMPolicy", {"TestIamPermissions": permissions}),
                grpc.method_handlers_generic_handler("google.pubsub.v1.Publisher", publisher),
                grpc.method_handlers_generic_handler("google.pubsub.v1.Subscriber", subscriber),
            ]
        )
        self._server.add_insecure_port(self.address)
        await self._server.start()

    async def stop(self):
        await self._server.stop(1)

    async def _test_permissions(self, request, context):
        return TestIamPermissionsResponse(permissions={self.granted.get(request.resource)} & set(request.permissions))

    async def _admit_viewer(self, context):
        if self.granted is not None:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, "User not authorized to perform this action.")

    async def _get_subscription(self, request, context):
        await self._admit_viewer(context)
        return types.Subscription(name=request.subscription, topic=self.subscriptions[request.subscription].topic)

    async def _get_topic(self, request, context):
        await self._admit_viewer(context)
        if request.topic not in self.topics:
            await context.abort(grpc.StatusCode.NOT_FOUND, f"Resource not found (resource={request.topic})")
        return types.Topic(name=request.topic)

    async def _list_topics(self, request, context):
        await self._admit_viewer(context)
        return types.ListTopicsResponse(topics=[types.Topic(name=name) for name in self.topics])

    async def _publish(self, request, context):
        await self._get_topic(request, context)
        for message in request.messages:
            message.message_id = str(next(self._ids))
            message.publish_time = datetime.now(UTC)
            for subscription in self.subscriptions.values():
                if subscription.topic == request.topic:
                    subscription.messages[message.message_id] = message
        return types.PublishResponse(message_ids=[message.message_id for message in request.messages])

    async def _create_subscription(self, request, context):
        await self._get_topic(request, context)
        if request.name in self.subscriptions:
            await context.abort(grpc.StatusCode.ALREADY_EXISTS, "Resource already exists")
        self.subscriptions[request.name] = Subscription(request.topic)
        return request

    async def _pull(self, request, context):
        if request.subscription not in self.subscriptions:
            await context.abort(grpc.StatusCode.NOT_FOUND, "Resource not found")
        subscription, now = self.subscriptions[request.subscription], time.monotonic()
        due = [key for key in subscription.messages if subscription.hidden_until.get(key, 0) <= now]
        due = due[: request.max_messages]
        subscription.hidden_until |= dict.fromkeys(due, now + _ACK_SECONDS)
        received = [types.ReceivedMessage(ack_id=key, message=subscription.messages[key]) for key in due]
        return types.PullResponse(received_messages=received)

    async def _acknowledge(self, request, context):
        for key in request.ack_ids:
            self.subscriptions[request.subscription].messages.pop(key, None)

    async def _modify_ack_deadline(self, request, context):
        until = time.monotonic() + request.ack_deadline_seconds
        self.subscriptions[request.subscription].hidden_until |= dict.fromkeys(request.ack_ids, until)
