"""Files as the rows of Google's entities, and how those are filtered, sorted and paged."""

import posixpath
import stat
from dataclasses import replace
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, DateTime, MetaData, NullPool, String, Table, create_engine
from sqlglot import exp

from activities.connectors.base import Call, Result
from activities.connectors.files.actions import guess_type
from activities.connectors.files.store import Entry, in_utc
from activities.connectors.sql.cells import Row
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
        "FilePath": "/" + entry.path,
        "Filename": posixpath.basename(entry.path),
        "FileSize": entry.size,
        "LastModified": entry.modified,
        "IsDirectory": entry.is_folder,
        "Permissions": stat.filemode(details["mode"]) if "mode" in details else "",
        "Owner": details.get("unix.owner", ""),
        "OwnerId": "" if details.get("uid") is None else str(details["uid"]),
        "Group": details.get("unix.group", ""),
        "GroupId": "" if details.get("gid") is None else str(details["gid"]),
    }


def object_row(entry: Entry, bucket: str, folder: str) -> Row:
    details, name = entry.details, entry.path.removeprefix(folder).lstrip("/")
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


def page(table: Table, rows: list[Row], call: Call) -> Result:
    with _SCRATCH.connect() as database:
        database.exec_driver_sql("PRAGMA case_sensitive_like = ON")
        table.create(database)
        if rows:
            database.execute(table.insert(), rows)
        result = list_rows(database, table, replace(call, system=""))
    if table is OBJECTS:
        for row in result.payload:
            row["Size"] = str(row["Size"])  # Text, as Google has it, though it is compared as a number.
    return result


def required_value(filter_clause: str, column: str, test: type[exp.Binary] = exp.EQ) -> str | None:
    """The text that a filter demands of a column, by = or LIKE. It tells where to look."""
    pending = [parse(filter_clause)] if filter_clause.strip() else []
    while pending:
        node = pending.pop()
        if isinstance(node, (exp.And, exp.Paren)):
            pending += node.iter_expressions()
        elif isinstance(node, test) and not node.args.get("negate"):
            name, value = node.this, node.expression
            if test is exp.EQ and name.is_string:
                name, value = value, name
            if isinstance(name, exp.Column) and name.name.lower() == column.lower() and value.is_string:
                return str(value.name)
    return None


def required_folder(filter_clause: str, column: str) -> str | None:
    """The folder that a pattern such as LIKE '/in/%.csv' starts with."""
    pattern = required_value(filter_clause, column, exp.Like)
    return None if pattern is None else posixpath.dirname(pattern.partition("%")[0])
