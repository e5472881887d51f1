"""Two worker processes share a consent at a provider that rotates its refresh tokens."""

import threading

import httpx
import psutil
import pytest

from tests.support.authorization_server import Provider
from tests.support.documents import document, post
from tests.support.server import V1, unique
from tests.support.waiting import eventually


class Consented:
    def __init__(self, cluster, service):
        self.cluster, self.provider, self.name = cluster, Provider(service), unique()
        credential = {"oauth2AuthorizationCode": self.provider.client}
        created = cluster.ok("POST", f"{V1}/authConfigs", {"displayName": self.name, "decryptedCredential": credential})
        self.path = f"/v1/{created['name']}"
        self.flow = cluster.publish(document(post(service, "api", parameters={"authConfigName": self.name})))
        self.consent()

    def consent(self):
        link = self.cluster.command_line("profiles", "authorize", self.name).split()[-1]
        assert httpx.get(link, follow_redirects=True, trust_env=False).is_success

    def let_the_mark_run_out(self):
        """In place of the 75 s for which a dead worker keeps its turn."""
        credential = {"oauth2AuthorizationCode": self.provider.client | {"renewingUntil": 1}}
        self.cluster.ok(
            "PATCH", self.path, {"decryptedCredential": credential}, params={"updateMask": "decryptedCredential"}
        )


@pytest.fixture
def consented(cluster, service):
    return Consented(cluster, service)


def sender_of(call, cluster):
    (worker,) = [
        worker
        for worker in cluster.workers
        if any(item.laddr.port == call.client_port for item in psutil.Process(worker.process.pid).net_connections())
    ]
    return worker


def test_workers_take_turns_and_show_no_secret(cluster, service, consented):
    senders, runs = set(), []
    service.on("/token", lambda call: senders.add(sender_of(call, cluster)) or consented.provider.token(call))

    def both_have_renewed():
        runs.extend(run.reaches("SUCCEEDED") for run in [consented.flow.fire() for _ in range(10)])
        return len(senders) == 2

    eventually(both_have_renewed)
    presented = consented.provider.presented
    assert len(set(presented)) == len(presented) == len(runs)
    assert not any(b"hush" in event.SerializeToString() for event in runs[0].history().events)
    assert not any("hush" in member.log for member in cluster.members)


def test_a_worker_dies_while_it_renews(cluster, service, consented):
    killed, consented.provider.forgives = threading.Event(), True

    def spend_and_kill(call):
        answer = consented.provider.token(call)
        sender_of(call, cluster).kill()
        killed.set()
        return answer

    service.on("/token", spend_and_kill, consented.provider.token)
    consented.flow.fire()
    assert killed.wait(45)
    waiting = consented.flow.fire()
    consented.let_the_mark_run_out()
    waiting.reaches("SUCCEEDED")
    assert consented.provider.presented[0] == consented.provider.presented[1]
