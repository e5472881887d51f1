"""Moves the store's sealed values to the current key, and seals those in clear when payloads are encrypted."""

import json
from functools import partial
from typing import Any

from sqlalchemy import Column, Connection, Row, select, type_coerce, update

from headrace.store.database import Database
from headrace.store.sealing import SEALERS, SealedJson, SealedText, is_sealed
from headrace.store.tables import metadata

# In short transactions, since a server may be running, and a value may be large.
_ROWS_AT_ONCE = 200


async def seal_again(database: Database) -> int:
    """Returns how many values changed. None that was sealed is left in clear, whatever the setting."""
    changed = 0
    columns = [column for table in metadata.sorted_tables for column in table.c]
    for column in (column for column in columns if isinstance(column.type, SealedText | SealedJson)):
        keys = await database.write(partial(_keys, column))
        for start in range(0, len(keys), _ROWS_AT_ONCE):
            changed += await database.write(partial(_seal_rows, column, keys[start : start + _ROWS_AT_ONCE]))
    return changed


def _keys(column: Column[Any], connection: Connection) -> list[Row[Any]]:
    return list(connection.execute(select(*column.table.primary_key)))


def _seal_rows(column: Column[Any], keys: list[Row[Any]], connection: Connection) -> int:
    assert isinstance(column.type, SealedText | SealedJson)
    sealer, as_stored, changed = SEALERS[connection.dialect], column.type.impl_instance, 0
    for key in keys:
        row = [part == value for part, value in zip(column.table.primary_key, key, strict=True)]
        stored = connection.scalar(select(type_coerce(column, as_stored)).where(*row))
        if is_sealed(stored):
            text = sealer.open(str(stored))
        elif stored and sealer.enabled:
            text = stored if isinstance(column.type, SealedText) else json.dumps(stored)
        else:
            continue
        if (sealed := sealer.seal(text)) != stored:
            connection.execute(update(column.table).where(*row).values({column: type_coerce(sealed, as_stored)}))
            changed += 1
    return changed
