"""`make record`: adds a recording of today's workflows and data folder, and pins what is new on the public surface."""

import argparse
import asyncio
import io
import os
import re
import shutil
import socket
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import quote

from temporalio.api.history.v1 import History
from temporalio.client import WorkflowHistory

from tests.support.documents import document, task
from tests.support.server import HEADRACE, ROOT, V1, Server, headrace
from tests.support.stubs import MailServer, Service
from tests.support.waiting import eventually
from tests.upgrade import folder, traces
from tests.upgrade.kept import BACKUP, HISTORIES, KEPT, SURFACE, recordings
from tests.upgrade.release import released_program
from tests.upgrade.replay import todays_fields
from tests.upgrade.scenarios import scenarios
from tests.upgrade.surface import surface

# Temporal names workers PID@HOST and their queues HOST:UUID, and keeps stack traces and its database's path.
_HOST = re.escape(socket.gethostname().encode())
_PRIVATE = re.compile(
    rb'(?<=\d@)%b|%b(?=:[0-9a-f]{8}-)|(?<=File ")/[^"]*|%b/[\w/-]+(?=/temporal\.db)'
    % (_HOST, _HOST, re.escape(os.fsencode(Path(tempfile.gettempdir()).resolve())))
)


def _anonymous(data):
    """Lengths stay as they are, which keeps protocol buffers valid."""
    return _PRIVATE.sub(lambda found: b"x" * len(found[0]), data)


def _make_anonymous(database):
    def clean(value):
        if isinstance(value, str):
            return _anonymous(value.encode()).decode()
        return _anonymous(value) if isinstance(value, bytes) else value

    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.create_function("clean", 1, clean)
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'").fetchall():
            for (column,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall():
                if connection.execute(f'SELECT 1 FROM "{table}" WHERE "{column}" != clean("{column}")').fetchone():
                    connection.execute(f'UPDATE "{table}" SET "{column}" = clean("{column}")')
        connection.execute("VACUUM")  # Free pages still hold the old values.


def _pack(files, mode, scratch):
    """An archive with no owners in it."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, data in sorted(files.items()):
            for path in (ROOT, sys.prefix, sys.base_prefix, scratch):
                assert str(path).encode() + b"/" not in data, f"{name} holds the path {path}"
            assert _anonymous(data) == data, f"{name} names this machine"
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o600
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def _files(root, pattern):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.glob(pattern) if path.is_file()}


async def _fetch_histories(client):
    files = {}
    for number, run in enumerate(reversed([run async for run in client.list_workflows()])):
        fetched = await client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()
        events = History.FromString(_anonymous(History(events=fetched.events).SerializeToString())).events
        name = f"{quote(run.workflow_type, safe='')}/{number} {quote(run.id, safe='')}.json"
        files[name] = WorkflowHistory(run.id, events).to_json().encode()
    return files


def record_histories(scratch, chosen, program):
    with (
        Service() as stub,
        Service() as alerts,
        closing(MailServer()) as mail,
        Server(scratch, program=program, smtp_url=mail.url, alert_webhook=alerts.url, alert_delay=1) as server,
    ):
        for name, scenario in chosen.items():
            print(name, flush=True)
            stub.forget()
            scenario(server, stub)
        # Lists lag a moment behind.
        last = server.publish(document(task("FieldMappingTask", "nothing")), "last")
        last.call()
        eventually(lambda: server.ok("GET", f"{V1}/integrations/last/executions")["executions"])
        files = server.temporal(_fetch_histories)
        return _pack(files | _files(server.data, "payloads/*/*"), "w:xz", scratch)


def record_folder(scratch, program):
    print("data folder", flush=True)
    with Service() as stub, Server(scratch, program=program, **folder.settings(stub)) as server:
        folder.leave_unfinished(server, stub)
    copy = scratch / "copy"
    for command, data in (("backup", server.data), ("restore", copy)):
        done = headrace(command, scratch / BACKUP, "--data-dir", data, program=program)
        assert done.returncode == 0, done.stderr
    _make_anonymous(copy / "temporal.db")
    files = _files(copy, "**/*")
    files.pop("lock", None)
    return _pack(files, "w:gz", scratch)


def pin_surface():
    """Only adds. Taking something away is done by hand, since it breaks users."""
    pinned = SURFACE.read_text().splitlines() if SURFACE.exists() else []
    SURFACE.write_text("".join(f"{line}\n" for line in sorted({*pinned, *surface()})))


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.upgrade.record", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help="such as 'loops.*'; by default all, and a data folder too")
    parser.add_argument("--release", metavar="COMMIT", help="record with that commit's code")
    parser.add_argument("--trial", action="store_true", help="print the trace, and keep nothing")
    arguments, known = parser.parse_args(), scenarios()
    for pattern in arguments.scenarios:
        if not any(fnmatch(name, pattern) for name in known):
            parser.error(f"no scenario matches {pattern}; there are {', '.join(known)}")
    return arguments


def main():
    arguments = _arguments()
    patterns = arguments.scenarios or ["*"]
    chosen = {name: item for name, item in scenarios().items() if any(fnmatch(name, each) for each in patterns)}
    program = released_program(arguments.release) if arguments.release else HEADRACE
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        (made := Path(first, "recording")).mkdir()
        (made / HISTORIES).write_bytes(record_histories(Path(first), chosen, program))
        fields = todays_fields()
        trace = asyncio.run(traces.trace(made, fields))
        if arguments.trial:
            print(trace)
            return
        if not arguments.scenarios:
            (made / BACKUP).write_bytes(record_folder(Path(second), program))
        recording = KEPT / f"{max((int(path.name) for path in recordings()), default=0) + 1:03}"
        shutil.copytree(made, recording)
    traces.keep(recording, fields, trace)
    if not arguments.release:
        pin_surface()
    print(f"Added {recording.relative_to(ROOT)} and its trace")


if __name__ == "__main__":
    main()
