"""Local systems for what an export needs: SQLite, a folder, RabbitMQ, and a stub for every outside host."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchmarks.made_up import value_for
from headrace.document.model import Document
from headrace.document.source import read_file
from headrace.expressions.values import to_text
from headrace.plan import Need
from tests.support.connections import bind
from tests.support.server import V1, Server
from tests.support.stubs import Answer, Call, Service

_SAMPLES = read_file(Path(__file__).with_suffix(".yaml")).data
_SYSTEMS = {
    **dict.fromkeys(("bigquery", "cloudsql-mysql", "cloudsql-postgresql", "mysql", "postgresql"), "SQLite"),
    **dict.fromkeys(("ftp", "gcs", "s3", "sftp"), "a folder"),
    **dict.fromkeys(("pubsub", "rabbitmq"), "RabbitMQ"),
}
_COLUMN_TYPES = {int: "integer", float: "real", bool: "boolean"}


@dataclass
class Samples:
    """Data that cannot be made up from an export's schemas. See stand_ins.yaml."""

    inputs: dict[str, Any] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    answers: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    rows: dict[str, dict[str, Any]] = field(default_factory=dict)
    connections: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, *paths: Path) -> "Samples":
        samples = cls()
        for pattern, sections in _SAMPLES.items():
            if any(fnmatchcase(f"{path.parent.name}/{path.stem}", pattern) for path in paths):
                for name, values in sections.items():
                    getattr(samples, name).update(values)
        return samples


class Stub(Service):
    """Answers every call with 200, and with `{}` unless a pattern in `bodies` matches its path."""

    bodies: dict[str, Any] = {}

    def answer(self, call: Call) -> Answer:
        self.calls.append(call)
        body = next((body for pattern, body in self.bodies.items() if fnmatchcase(call.path, pattern)), {})
        return Answer(200, body, {"Content-Type": "application/json"})


class StandIns:
    """For one export and those that it calls."""

    def __init__(self, server: Server, stub: Stub, broker_url: str, folder: Path, samples: Samples) -> None:
        self._server = server
        self._database = folder / "database"
        self._samples = samples
        self._urls = {
            "SQLite": f"sqlite:///{self._database}",
            "a folder": (folder / "files").as_uri(),
            "RabbitMQ": broker_url,
            "the stub": stub.url,
        }
        self.bound: dict[str, str] = {}
        stub.bodies = samples.answers
        stub.calls.clear()
        (folder / "files").mkdir()
        for name, text in samples.files.items():
            (path := folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        for name, system in samples.connections.items():
            self._bind(name, system)

    def provide(self, document: Document, needs: list[Need]) -> None:
        for need in needs:
            if need.what == "connection" and need.name not in self.bound:
                self._bind(need.name, _SYSTEMS.get(need.system, "the stub"))
            elif need.what == "auth profile":
                self._add_profile(need.name)
        for table, row in _rows(document, self._samples.rows).items():
            self._add_table(table, row)

    def _bind(self, name: str, system: str) -> None:
        options = {"topic": "exports"} if system == "RabbitMQ" else {}
        bind(self._server, self._urls[system], quote(name, safe=""), options=options)
        self.bound[name] = system

    def _add_profile(self, name: str) -> None:
        profile = {"displayName": name, "decryptedCredential": {"authToken": {"token": "dummy"}}}
        reply = self._server.http.post(f"{V1}/authConfigs", json=profile)
        assert reply.status_code in (200, 409), reply.text

    def _add_table(self, table: str, row: dict[str, Any]) -> None:
        """With this one row. A column named `id` is the key."""
        row = dict({name.lower(): (name, value) for name, value in row.items()}.values())  # SQLite ignores case.
        columns = [
            f'"{name}" {_COLUMN_TYPES.get(type(value), "text")}{" PRIMARY KEY" if name == "id" else ""}'
            for name, value in row.items()
        ]
        values = [to_text(value) if isinstance(value, dict | list) else value for value in row.values()]
        with closing(sqlite3.connect(self._database, isolation_level=None)) as database:
            database.execute(f'DROP TABLE IF EXISTS "{table}"')
            database.execute(f'CREATE TABLE "{table}" ({", ".join(columns)})')
            database.execute(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(row))})', values)


def _rows(document: Document, given: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """A row for each entity, from the schemas of the payloads that tasks send to it and get from it."""
    variables = {f"${item.key}$": item for item in document.integration_parameters}
    rows: dict[str, dict[str, Any]] = {}
    for task in document.task_configs:
        if table := task.parameters.get("entityType"):
            for key in ("connectorInputPayload", "connectorOutputPayload"):
                variable = variables.get(to_text(task.parameters.get(key)))
                value = value_for(variable) if variable else {}
                rows.setdefault(table, {}).update(value[0] if isinstance(value, list) else value)
    merged = {table: rows.get(table, {}) | given.get(table, {}) for table in rows | given}
    return {table: row for table, row in merged.items() if row}
