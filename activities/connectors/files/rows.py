"""Files as the rows of Google's entities, and how those are filtered, sorted and paged."""

import posixpath
import re
import stat
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, DateTime, MetaData, NullPool, String, Table, create_engine
from sqlglot import exp

from activities.connectors.base import Call
from activities.connectors.files.actions import guess_type
from activities.connectors.files.store import Entry, in_utc, object_name
from activities.connectors.sql.cells import Row, json_value
from activities.connectors.sql.entities import list_rows
from activities.connectors.sql.filters import parse


def _table(name: str, key: str, texts: str, **others: Any) -> Table:
    columns = dict.fromkeys(texts.split(), String) | others
    return Table(name, MetaData(), Column(key, String, primary_key=True), *(Column(*item) for item in columns.items()))


FILES = _table(
    "Root",
    "FilePath",
    "Filename Permissions Owner OwnerId Group GroupId LocalFile",
    FileSize=BigInteger,
    LastModified=DateTime,
    IsDirectory=Boolean,
)
OBJECTS = _table(
    "Objects",
    "Id",
    "Name Bucket ContentType Etag Generation Md5Hash StorageClass",
    Size=BigInteger,
    TimeCreated=DateTime,
    Updated=DateTime,
)
BUCKETS = _table("Buckets", "Id", "Name")

# Listings are put into a table in memory, so that filters mean here what they mean for a database.
_SCRATCH = create_engine("sqlite://", poolclass=NullPool)


def file_row(entry: Entry) -> Row:
    details = entry.details
    return {
        "FilePath": "/" + entry.shown,
        "Filename": posixpath.basename(entry.shown),
        "FileSize": entry.size,
        "LastModified": entry.modified,
        "IsDirectory": entry.is_folder,
        "Permissions": stat.filemode(details["mode"]) if "mode" in details else details.get("permissions", ""),
        "Owner": details.get("unix.owner", ""),
        "OwnerId": "" if details.get("uid") is None else str(details["uid"]),
        "Group": details.get("unix.group", ""),
        "GroupId": "" if details.get("gid") is None else str(details["gid"]),
    }


def object_row(entry: Entry, bucket: str, folder: str) -> Row:
    details, name = entry.details, object_name(folder, entry.shown)
    return {
        "Id": f"{bucket}/{name}",
        "Name": name,
        "Bucket": bucket,
        "Size": entry.size,
        "ContentType": details.get("contentType") or details.get("ContentType") or guess_type(name),
        "TimeCreated": in_utc(details["ctime"]) if "ctime" in details else entry.modified,
        "Updated": entry.modified,
        "Etag": details.get("etag") or details.get("ETag", "").strip('"') or None,
        "Generation": details.get("generation"),
        "Md5Hash": details.get("md5Hash"),
        "StorageClass": details.get("storageClass") or details.get("StorageClass"),
    }


def bucket_row(entry: Entry) -> Row:
    return {"Id": entry.shown, "Name": entry.shown}


def pick(table: Table, rows: list[Row], call: Call) -> tuple[list[int], str | None]:
    """The positions of the rows on the page that the call asks for, and the next page's token."""
    with _SCRATCH.connect() as database:
        database.exec_driver_sql("PRAGMA case_sensitive_like = ON")
        table.create(database)
        if rows:
            database.execute(table.insert(), rows)
        result = list_rows(database, table, replace(call, system=""))
    (key,) = table.primary_key.columns.keys()
    positions = {row[key]: position for position, row in enumerate(rows)}
    return [positions[row[key]] for row in result.payload], result.next_page_token


def in_json(table: Table, row: Row) -> Row:
    values = {column.name: json_value(row.get(column.name)) for column in table.columns}
    if table is OBJECTS:
        values["Size"] = str(values["Size"])  # Text, as Google has it, though it is compared as a number.
    return values


def picks_by_time(call: Call) -> bool:
    columns = parse(call.filter_clause).find_all(exp.Column) if call.filter_clause.strip() else ()
    names = " ".join([*(column.name for column in columns), *call.sort_by]).lower()
    return any(name in names for name in ("lastmodified", "timecreated", "updated"))


def required_value(filter_clause: str, column: str) -> str | None:
    """The text that a filter demands of a column by =. It tells where to look."""
    return next((value.name for value in _demands(filter_clause, column, exp.EQ)), None)


def required_folder(filter_clause: str, column: str) -> str | None:
    """The folder that a pattern such as LIKE '/in/%.csv' starts with."""
    for pattern in _demands(filter_clause, column, exp.Like):
        escape = pattern.find_ancestor(exp.Escape)
        escaped = f"{re.escape(escape.expression.name)}(.)|" if escape else ""
        return posixpath.dirname(re.sub(f"{escaped}()%.*", lambda found: found[1] or "", pattern.name))
    return None


def _demands(filter_clause: str, column: str, test: type[exp.Binary]) -> Iterator[Any]:
    """The texts in those tests of a column that every row must pass."""
    pending = [parse(filter_clause)] if filter_clause.strip() else []
    while pending:
        node = pending.pop()
        if isinstance(node, (exp.And, exp.Paren, exp.Escape)):
            pending += node.iter_expressions()
        elif isinstance(node, test) and not node.args.get("negate"):
            name, value = node.this, node.expression
            if test is exp.EQ and name.is_string:
                name, value = value, name
            if isinstance(name, exp.Column) and name.name.lower() == column.lower() and value.is_string:
                yield value
