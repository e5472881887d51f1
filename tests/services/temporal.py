"""A Temporal that Headrace did not start, and a TLS front for it."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

from tests.services.programs import running
from tests.support.server import temporal_binary
from tests.support.stubs import free_port
from tests.support.waiting import eventually


class Temporal:
    """It keeps its port and its data when it is stopped and started."""

    def __init__(self, folder, dynamic_config):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.binary = temporal_binary()
        self._folder = folder
        self._options = [f"--dynamic-config-value={setting}" for setting in dynamic_config]
        self._process = ExitStack()

    def start(self):
        command = [self.binary, "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={self.port}"]
        command += [f"--db-filename={self._folder / 'temporal.db'}", "--sqlite-pragma=journal_mode=WAL", *self._options]
        self.process = self._process.enter_context(running(command, self.port, self._folder / "log"))
        health = [self.binary, "operator", "cluster", "health", f"--address={self.address}"]
        eventually(lambda: subprocess.run(health, capture_output=True).returncode == 0)

    def stop(self):
        self.process.kill()
        self._process.close()


@contextmanager
def tls_front(temporal, authority):
    """Demands a client certificate. Yields its address, and all that clients have sent, decrypted."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.set_alpn_protocols(["h2"])
    context.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    port, sent, listening, done = free_port(), bytearray(), threading.Event(), threading.Event()

    async def copy(reader, writer, seen):
        try:
            with suppress(OSError):
                while data := await reader.read(65536):
                    seen += data
                    writer.write(data)
        finally:
            writer.transport.abort()

    async def relay(client_reader, client_writer):
        reader, writer = await asyncio.open_connection("127.0.0.1", temporal.port)
        await asyncio.gather(copy(client_reader, writer, sent), copy(reader, client_writer, bytearray()))

    async def serve():
        async with await asyncio.start_server(relay, "127.0.0.1", port, ssl=context):
            listening.set()
            await asyncio.to_thread(done.wait)

    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        assert listening.wait(45)
        yield f"127.0.0.1:{port}", sent
    finally:
        done.set()
        thread.join()
