"""What docker-compose.yml describes, as plain processes: one API and its workers."""

import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

from ruamel.yaml import YAML
from temporalio.client import Client

from tests.services.programs import installed
from tests.support.server import ROOT, Server, headrace, unique

SECRETS = {"HEADRACE_ADMIN_KEY": "admin-key-for-tests", "HEADRACE_SECRET_KEY": "secret", "POSTGRES_PASSWORD": "word"}


def compose_config(variables):
    program = installed("compose", "docker-compose >=2") / "docker-compose"
    command = [program, f"--env-file={os.devnull}", "config", "--format=json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@cache
def compose():
    done = compose_config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))


def settings_of(service):
    variables = compose()["services"][service]["environment"]
    return {name.removeprefix("HEADRACE_").lower(): value for name, value in variables.items()}


def temporal_tuning():
    tuning = YAML(typ="safe").load(compose()["configs"]["temporal-tuning"]["content"])
    return [f"{name}={json.dumps(entry['value'])}" for name, (entry,) in tuning.items()]


def create_namespace(temporal, name):
    step = compose()["services"]["temporal-namespace"]
    path = f"{temporal.binary.parent}{os.pathsep}{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, "TEMPORAL_ADDRESS": temporal.address, "TEMPORAL_NAMESPACE": name}
    done = subprocess.run([*step["entrypoint"], *step["command"]], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


class Member(Server):
    """A service of the compose file, in a folder of its own and on a free port."""

    def __init__(self, folder, service, **settings):
        folder.mkdir(exist_ok=True)
        super().__init__(folder, **settings_of(service) | {"worker_timeout": 10} | settings)
        words = compose()["services"][service]["command"]
        self.command = [word.replace("8080", str(self.port)) for word in words]
        self.process = None

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        return self.process and super().stop()


class Cluster(Member):
    """The API, used like a `Server`, and its `workers`. It has a database and a namespace of its own."""

    def __init__(self, folder, postgres, temporal, **settings):
        shared = {
            "database_url": postgres.new_database(),
            "payload_url": folder / "payloads",
            "temporal_address": temporal.address,
            "temporal_namespace": unique("cluster"),
            "smtp_url": "",
            **settings,
        }
        create_namespace(temporal, shared["temporal_namespace"])
        migrated = headrace(*compose()["services"]["migrate"]["command"], **settings_of("migrate") | shared)
        assert migrated.returncode == 0, migrated.stderr
        super().__init__(folder / "api", "api", **shared)
        self.settings["public_url"] = self.url
        self.workers = [
            Member(folder / f"worker-{number}", "worker", **shared, public_url=self.url)
            for number in range(compose()["services"]["worker"]["deploy"]["replicas"])
        ]

    def __enter__(self):
        try:
            self.start_missing()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with ExitStack() as stack:
            for member in self.members:
                stack.callback(Server.__exit__, member)

    @property
    def members(self):
        return [self, *self.workers]

    def start_missing(self):
        """All at once, as Compose does."""
        with ThreadPoolExecutor() as threads:
            list(threads.map(Server.start, [member for member in self.members if not member.is_running]))

    def temporal(self, work):
        async def in_our_namespace(client):
            return await work(Client(client.service_client, namespace=self.settings["temporal_namespace"]))

        return super().temporal(in_our_namespace)
