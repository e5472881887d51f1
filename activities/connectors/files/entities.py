"""Entity operations. An entity is `Objects`, `Buckets`, `Root` or the name of a folder."""

import posixpath
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Table

from activities.connectors.base import Call, Result
from activities.connectors.files import rows
from activities.connectors.files.actions import guess_type, renamed
from activities.connectors.files.payloads import Payload
from activities.connectors.files.store import Entry, Store, inside
from activities.connectors.sql.cells import Row
from headrace import limits
from headrace.errors import InvalidError, NotFoundError
from headrace.expressions.values import quote

Found = list[tuple[Entry, Row]]
RowOf = Callable[[Entry], Row]


def _list(store: Store, call: Call) -> Result:
    found, token = _page(store, replace(call, entity_id=""))
    return Result([row for _, row in found], token)


def _get(store: Store, call: Call) -> Result:
    if not call.entity_id:
        raise InvalidError("getting an entity needs an entityId")
    return Result(_select(store, call)[0][1])


def _create(store: Store, call: Call) -> Result:
    _check_is_folder(call)
    payload = Payload(call.payload, store.charset)
    path = inside(_folder(call), payload.required("Filename", "FilePath"))
    if payload.flag("IsDirectory"):
        store.make_folder(path)
    else:
        store.write(path, payload.content(), payload.flag("Overwrite"), guess_type(path))
    return Result({"FilePath": "/" + path})


def _rename(store: Store, call: Call) -> Result:
    _check_is_folder(call)
    name, selected = Payload(call.payload, store.charset).required("Filename"), _select(store, call)
    if len(selected) > 1:
        raise InvalidError(f"the filterClause matches {len(selected)} files, but only one can be named {quote(name)}")
    for entry, row in selected:
        target = renamed(entry.path, name)
        store.move(entry.path, target, overwrite=False)
        row.update(FilePath="/" + target, Filename=posixpath.basename(target))
    return Result([row for _, row in selected])


def _delete(store: Store, call: Call) -> Result:
    if _table(call) is rows.BUCKETS:
        raise InvalidError("buckets can only be listed and read")
    for entry, _ in _select(store, call):
        store.remove(entry)
    return Result()


OPERATIONS: dict[str, Callable[[Store, Call], Result]] = {
    "LIST_ENTITIES": _list,
    "GET_ENTITY": _get,
    "CREATE_ENTITY": _create,
    "UPDATE_ENTITY": _rename,
    "DELETE_ENTITY": _delete,
}


def _table(call: Call) -> Table:
    if call.system in ("sftp", "ftp"):  # There, Objects is a folder like any other.
        return rows.FILES
    return {"Objects": rows.OBJECTS, "Buckets": rows.BUCKETS}.get(call.entity_type, rows.FILES)


def _check_is_folder(call: Call) -> None:
    if _table(call) is not rows.FILES:
        raise InvalidError(f"{call.entity_type} cannot be created or updated; use UploadObject or MoveObject")


def _folder(call: Call) -> str:
    if not call.entity_type:
        raise InvalidError("the entityType is empty; use Root, Objects, Buckets or the name of a folder")
    return "" if call.entity_type == "Root" else inside(call.entity_type)


def _select(store: Store, call: Call) -> Found:
    """All that the id and the filter pick."""
    if not call.entity_id and not call.filter_clause.strip():
        raise InvalidError("give an entityId or a filterClause; without one, every file would change")
    found, _ = _page(store, replace(call, page_size=limits.ARRAY_LENGTH, page_token=""))
    if call.entity_id and not found:
        raise NotFoundError(f"{call.entity_type} has nothing with the id {quote(call.entity_id)}")
    return found


def _page(store: Store, call: Call) -> tuple[Found, str | None]:
    table = _table(call)
    entries, row_of = _search(store, call)
    if rows.picks_by_time(call):
        entries = store.all_dated(entries)
    positions, token = rows.pick(table, [row_of(entry) for entry in entries], call)
    picked = [store.dated(store.named(entries[position])) for position in positions]
    return [(entry, rows.in_json(table, row_of(entry))) for entry in picked], token


def _search(store: Store, call: Call) -> tuple[list[Entry], RowOf]:
    """Read no more of the back end than the id or the filter calls for."""
    if _table(call) is rows.OBJECTS:
        return _objects(store, call)
    if _table(call) is rows.FILES:
        return _files(store, call), rows.file_row
    buckets = [entry for entry in store.entries("") if entry.is_folder and call.entity_id in ("", entry.path)]
    return buckets, rows.bucket_row


def _files(store: Store, call: Call) -> list[Entry]:
    folder = _folder(call)
    if path := call.entity_id or rows.required_value(call.filter_clause, "FilePath"):
        path = inside(path) if path.startswith("/") else inside(folder, path)
        entry = store.find(path) if _is_below(path, folder) else None
        return [entry] if entry else []
    deeper = inside(rows.required_folder(call.filter_clause, "FilePath") or "")
    if not _is_below(deeper, folder):
        return store.entries(folder)
    return store.entries(deeper) if _is_folder(store, deeper) else []


def _objects(store: Store, call: Call) -> tuple[list[Entry], RowOf]:
    bucket, name = rows.required_value(call.filter_clause, "Bucket"), rows.required_value(call.filter_clause, "Name")
    if call.entity_id:
        bucket, _, name = call.entity_id.partition("/")
    if not bucket:
        raise InvalidError("Objects needs a filterClause with Bucket = 'NAME', or the entityId BUCKET/OBJECT")
    folder = store.bucket(bucket)
    if name is not None:
        entry = store.find(store.object_path(folder, name))
        entries = [entry] if entry and not entry.is_folder else []
    else:
        start = inside(folder, rows.required_folder(call.filter_clause, "Name") or "")
        entries = list(store.files_below(start)) if start == folder or _is_folder(store, start) else []
    return entries, lambda entry: rows.object_row(entry, bucket, folder)


def _is_below(path: str, folder: str) -> bool:
    return bool(path) and (not folder or path.startswith(folder + "/"))


def _is_folder(store: Store, path: str) -> bool:
    entry = store.find(path)
    return entry is not None and entry.is_folder
