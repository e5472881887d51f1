"""A folder on the worker's machine."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from activities.connectors.files.store import Entry, Store, check_options
from headrace.errors import InvalidError, NotFoundError, TaskError
from headrace.expressions.values import quote


class Folder(Store):
    title = "a folder"

    def __init__(self, root: str, options: dict[str, Any]) -> None:
        check_options(options)
        if not root:
            raise InvalidError("the connection's URL names no folder")
        folder = Path(root).expanduser().resolve()
        if not folder.is_dir():
            raise NotFoundError(f"the connection's folder {folder} does not exist")
        super().__init__(LocalFileSystem(), str(folder))

    def _target(self, link: Entry) -> Entry | None:
        return self.find(link.path) if self._holds(link.details["name"]) else None

    def _locate(self, path: str) -> str:
        place = super()._locate(path)
        if not self._holds(place):
            raise TaskError(f"the path {quote('/' + path)} leaves the connection's root through a link", 403)
        return place

    def _holds(self, place: str) -> bool:
        return Path(os.path.realpath(place)).is_relative_to(self._root)

    def _modified(self, details: dict[str, Any]) -> datetime:
        return datetime.fromtimestamp(details["mtime"], UTC)

    def _move(self, source: str, target: str) -> None:
        shutil.move(source, target)
