"""`make demo`: starts the shop and a server, sends four orders to order-in-steps.yaml, and ends at the console."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from shop import Shop

EXAMPLES = Path(__file__).parent
EVENTS = "/integrations/order-in-steps/events"


def free_port(preferred: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return free_port(0)


def call(url: str, body: object = None) -> Any:
    try:
        reply = build_opener(ProxyHandler({})).open(url, None if body is None else json.dumps(body).encode())
    except HTTPError as error:
        reply = error
    with reply:
        return json.load(reply)


def wait_until_ready(base: str, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with suppress(OSError):
            if call(f"{base}/readyz").get("status") == "ok":
                return
        time.sleep(0.2)
    sys.exit("The server did not start.")


def wait_for_failed_event(base: str) -> None:
    deadline = time.monotonic() + 120
    while not call(f"{base}/outbox-rest/events/count").get("eventsCount"):
        if time.monotonic() > deadline:
            sys.exit("The order did not reach the outbox.")
        time.sleep(0.2)


def place(base: str, story: str, **order: object) -> Any:
    print(f"\n{story}\n    POST {base}{EVENTS}?wait=true {json.dumps({'order': order})}", flush=True)
    reply = call(f"{base}{EVENTS}?wait=true", {"order": order})
    print(f"    {reply['state']}: {reply['error']['message'] if 'error' in reply else json.dumps(reply['outputs'])}")
    return reply


def show(base: str) -> None:
    place(base, "1. A small order. The first charge fails, and is retried.", id=1, total=40)
    place(base, "2. An order that cannot be shipped. Charge and reservation are undone.", id=2, total=60, to="the Moon")
    print("\n3. An order that nobody waits for. Its shipment fails once, so it goes to the outbox.", flush=True)
    call(f"{base}{EVENTS}", {"order": {"id": 3, "total": 80, "to": "an island"}})
    wait_for_failed_event(base)
    waiting = place(base, "4. A large order. It waits for approval.", id=4, total=250)["executionId"]
    print(f"\nTemporal's web UI: {call(f'{base}/status')['temporalUi']}\nThe API's docs:    {base}/docs")
    print(f"\nThe console is at  {base}")
    print(f"    Approve order 4: {base}/console/executions/{waiting}")
    print(f"    Revive order 3:  {base}/console/operations", flush=True)


def main() -> None:
    shop = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
    threading.Thread(target=shop.serve_forever, daemon=True).start()
    port = free_port(8080)
    with tempfile.TemporaryDirectory() as data:
        options = [f"--port={port}", f"--data-dir={data}"]
        # The examples name the shop's usual port, and this one has taken a free one.
        rewrite = {"HEADRACE_HOST_REWRITES": f"127.0.0.1:8099=http://127.0.0.1:{shop.server_port}"}
        command = [str(Path(sys.executable).with_name("headrace")), "serve", str(EXAMPLES), *options]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=os.environ | rewrite) as server:
            try:
                wait_until_ready(f"http://127.0.0.1:{port}", server)
                show(f"http://127.0.0.1:{port}")
                if sys.stdin.isatty():
                    print("\nPress Ctrl-C to stop.", flush=True)
                    server.wait()
                else:
                    print("\nThere is no terminal, so the demo stops here.")
            except KeyboardInterrupt:
                server.wait()  # The terminal has sent it the same signal.
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
