"""How psycopg reads what Python's types cannot hold. This module is imported late, as it needs psycopg."""

from datetime import UTC, datetime
from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format


class _TimeLoader(Loader):
    """The server's own text stands for infinity, BC, a year past 9999, 24:00, and months, which have no length."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert usual
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> Any:
        text = bytes(data).decode()
        if "mon" in text or "year" in text:
            return text
        try:
            value = self._usual.load(text.encode())
            return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value
        except (psycopg.DataError, OverflowError, NotImplementedError):  # The last for another IntervalStyle.
            return text


def prepare(connection: psycopg.Connection[Any]) -> None:
    for name in ("date", "time", "timetz", "timestamp", "timestamptz", "interval"):
        connection.adapters.register_loader(name, _TimeLoader)
    if not (connection.info.parameter_status("DateStyle") or "").startswith("ISO"):
        connection.execute("SET DateStyle = ISO")
        connection.commit()
