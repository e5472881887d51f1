"""The actions of Google's SFTP, FTP and Cloud Storage connectors. An action's name decides the shape of its result."""

import mimetypes
import posixpath
from collections.abc import Callable
from datetime import datetime

from activities.connectors.base import Call
from activities.connectors.files.payloads import Payload
from activities.connectors.files.store import Store, check_size, inside, object_name
from headrace.errors import InvalidError, suggest
from headrace.expressions.values import quote

Results = list[dict[str, str]]


def run(store: Store, call: Call) -> Results:
    for name, action in _ACTIONS.items():
        if name.lower() == call.action.lower():
            return action(store, Payload(call.payload, store.charset))
    raise InvalidError(f"there is no action {quote(call.action)} on files; {suggest(call.action, _ACTIONS)}")


def guess_type(path: str) -> str:
    kind, compression = mimetypes.guess_type("/" + path)
    if compression:  # The type is then that of what is inside.
        kind = "application/gzip" if compression == "gzip" else None
    return kind or "application/octet-stream"


def renamed(path: str, name: str) -> str:
    """A bare name stays in the file's folder."""
    return inside(name) if "/" in name else inside(posixpath.dirname(path), name)


def _success(**fields: str) -> dict[str, str]:
    return {"Success": "true", **fields}


def _download(store: Store, payload: Payload) -> Results:
    path = inside(payload.required("RemoteFile"))
    return [_success(), payload.downloaded(path, store.read(path))]


def _upload(store: Store, payload: Payload) -> Results:
    path = inside(payload.required("RemoteFile"))
    store.write(path, payload.content(), payload.flag("Overwrite"), guess_type(path))
    return [_success()]


def _move_file(store: Store, payload: Payload) -> Results:
    source, destination = inside(payload.required("RemoteFile")), payload.required("DestinationPath")
    target = inside(destination)
    if destination.endswith("/") or ((entry := store.find(target)) and entry.is_folder):
        target = inside(target, posixpath.basename(source))
    store.move(source, target, payload.flag("Overwrite"))
    return [_success()]


def _rename_file(store: Store, payload: Payload) -> Results:
    source = inside(payload.required("RemoteFile"))
    store.move(source, renamed(source, payload.required("NewFileName")), payload.flag("Overwrite"))
    return [_success()]


def _download_object(store: Store, payload: Payload) -> Results:
    bucket = payload.required("Bucket")
    folder, name = store.bucket(bucket), payload.text("ObjectFilePath")
    paths = [store.object_path(folder, name)] if name else _updated_objects(store, folder, payload)
    return [
        _success(
            Bucket=bucket,
            ObjectFilePath=object_name(folder, path),
            **payload.downloaded(path, store.read(path)),
        )
        for path in paths
    ]


def _updated_objects(store: Store, folder: str, payload: Payload) -> list[str]:
    start, end = payload.moment("UpdatedStartDate"), payload.moment("UpdatedEndDate")
    entries = [store.named(entry) for entry in store.files_below(folder)]
    if start or end:
        entries = [entry for entry in store.all_dated(entries) if _is_between(entry.modified, start, end)]
    check_size(sum(entry.size for entry in entries), "the content of the bucket")
    return sorted(entry.path for entry in entries)


def _is_between(moment: datetime | None, start: datetime | None, end: datetime | None) -> bool:
    return moment is not None and (start or moment) <= moment <= (end or moment)


def _upload_object(store: Store, payload: Payload) -> Results:
    bucket, name = payload.required("Bucket"), inside(payload.text("FolderPath"), payload.required("ObjectName"))
    content_type = payload.text("ContentType") or guess_type(name)
    store.write(_object(store, bucket, name), payload.content(), overwrite=True, content_type=content_type)
    return [_success(Bucket=bucket, ObjectFilePath=name)]


def _copy_object(store: Store, payload: Payload) -> Results:
    store.copy(*_source_and_target(store, payload))
    return [_success()]


def _move_object(store: Store, payload: Payload) -> Results:
    store.move(*_source_and_target(store, payload), overwrite=True)
    return [_success()]


def _source_and_target(store: Store, payload: Payload) -> tuple[str, str]:
    bucket, name = payload.required("BucketSource"), payload.required("ObjectSource")
    target = _object(store, payload.required("BucketDestination"), payload.text("ObjectDestination") or name)
    return _object(store, bucket, name), target


def _delete_object(store: Store, payload: Payload) -> Results:
    if payload.text("Generation"):
        raise InvalidError("Generation is not supported: only the current version of an object can be deleted")
    bucket, name = payload.required("BucketName", "Bucket"), payload.required("ObjectName", "ObjectFilePath")
    store.remove(store.file(_object(store, bucket, name)))
    return [_success()]


def _object(store: Store, bucket: str, name: str) -> str:
    if not inside(name):
        raise InvalidError(f"{quote(name)} is not the name of an object")
    return store.object_path(store.bucket(bucket), name)


_ACTIONS: dict[str, Callable[[Store, Payload], Results]] = {
    "Download": _download,
    "Upload": _upload,
    "MoveFile": _move_file,
    "RenameFile": _rename_file,
    "DownloadObject": _download_object,
    "UploadObject": _upload_object,
    "CopyObject": _copy_object,
    "MoveObject": _move_object,
    "DeleteObject": _delete_object,
}
