"""The outside world, on loopback: a web service and a mail server."""

import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from aiosmtpd.controller import Controller


def free_port():
    """It is left in TIME_WAIT: for a minute the system gives it to nobody else, but a server can listen there."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


@dataclass
class Call:
    method: str
    path: str
    query: str
    headers: Message
    content: bytes
    client_port: int
    time: float = field(default_factory=time.monotonic)

    @property
    def body(self):
        return self.content.decode(errors="replace")


@dataclass
class Answer:
    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        answer = self.server.answer(Call(self.command, path, query, self.headers, body, self.client_address[1]))
        content = answer.body if isinstance(answer.body, str | bytes) else json.dumps(answer.body)
        content = content.encode() if isinstance(content, str) else content
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)
        if "Content-Length" in answer.headers:  # It may promise more than was sent.
            self.close_connection = True

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = _handle

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Service(ThreadingHTTPServer):
    """Records every call, and answers 200 unless told otherwise."""

    request_queue_size = 512
    block_on_close = False

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.calls = []
        self._answers = {}
        self._gates = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self):
        TCPServer.server_bind(self)  # Without the reverse look-up of the host's name.
        self.server_port = self.server_address[1]

    def on(self, path, *answers):
        """Give these answers in turn, and then the last for ever. Each is a status, an Answer or a function."""
        self._answers[path] = list(answers)

    def hold(self, path, answer=200, seconds=120):
        """Keep calls to a path waiting until the returned event is set."""
        self._gates.append(gate := threading.Event())
        self.on(path, lambda _: gate.wait(seconds) and answer)
        return gate

    def answer(self, call):
        self.calls.append(call)
        answers = self._answers.get(call.path, [200])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(call) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else Answer(answer or 500)

    def forget(self):
        """Begin again, with no calls and no answers."""
        self.calls, self._answers = [], {}

    def to(self, path):
        return [call for call in self.calls if call.path == path]

    @property
    def paths(self):
        return [call.path for call in self.calls]

    def __exit__(self, *_):
        for gate in self._gates:
            gate.set()
        self.shutdown()
        self.server_close()


class MailServer:
    """Keeps what it is sent. It refuses addresses at refused.example, and each at grey.example the first time."""

    def __init__(self, **options):
        self._received = []
        self._greylisted = set()
        self._controller = Controller(
            self, hostname="127.0.0.1", port=free_port(), server_hostname="localhost", **options
        )
        self._controller.start()
        self.url = f"smtp://127.0.0.1:{self._controller.port}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.endswith("@refused.example"):
            return "550 no such user"
        if address.endswith("@grey.example") and address not in self._greylisted:
            self._greylisted.add(address)
            return "451 try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self._received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    def to(self, address):
        return [message for recipients, message in self._received if address in recipients]

    def close(self):
        self._controller.stop()
