"""A real S3 server: SeaweedFS."""

import json
import signal
import tempfile
import uuid
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.services.programs import installed, running, spare_port
from tests.support.waiting import eventually

KEY = "dummy-access-key"
SECRET = "dummy-secret-key"


class S3Server:
    """A context manager. `url` and `options` make a connection, and `client` is botocore's, to look for oneself."""

    url = "s3://"

    def __enter__(self):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="headrace-service-")))
            port = self._start(stack, folder)
            endpoint = f"http://127.0.0.1:{port}"
            self.options = {
                "key": KEY,
                "secret": SECRET,
                "endpoint_url": endpoint,
                "client_kwargs": {"region_name": "us-east-1"},
            }
            client = botocore.session.get_session().create_client(
                "s3",
                "us-east-1",
                endpoint_url=endpoint,
                aws_access_key_id=KEY,
                aws_secret_access_key=SECRET,
                config=Config(retries={"max_attempts": 0}),
            )
            self.client = stack.enter_context(closing(client))
            eventually(self._stores, 120)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def new_bucket(self, name=None):
        name = name or f"test-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name

    def read(self, bucket, key):
        return self.client.get_object(Bucket=bucket, Key=key)["Body"].read()

    def _start(self, stack, folder):
        identity = {"name": "tester", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.{port}" for part in ("master", "volume", "filer", "s3") for port in ("port", "port.grpc")]
        ports = {name: spare_port() for name in names}
        flags = {
            **ports,
            "dir": folder,
            "ip": "127.0.0.1",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": folder / "s3.sock",
            "filer.localSocket": folder / "filer.sock",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 1000,  # Each bucket takes several.
            "volume.minFreeSpace": 0,
        }
        weed = installed("seaweedfs", "seaweedfs >=4.18") / "weed"
        command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
        stack.enter_context(running(command, ports["s3.port"], folder / "log", signal.SIGKILL, cwd=folder))
        return ports["s3.port"]

    def _stores(self):
        with suppress(BotoCoreError, ClientError):
            self.bucket = self.new_bucket()  # Ready at once. The next one may take 20 s to get its volumes.
            return self.client.put_object(Bucket=self.bucket, Key="probe", Body=b"probe")
