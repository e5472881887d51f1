"""The data folder: its lock, its backup and its restoration."""

import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cli.server.embedded import TEMPORAL_FILE
from headrace.errors import HeadraceError
from headrace.security.keyring import KEY_FILE
from headrace.settings import Settings
from headrace.store.database import DATABASE_FILE
from headrace.temporal.payloads import PAYLOAD_FOLDER

# Temporal's first: the store and the large values that are copied later then hold all that its runs refer to.
_DATABASES = (TEMPORAL_FILE, DATABASE_FILE)
_FILES = (KEY_FILE, PAYLOAD_FOLDER)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise HeadraceError(f"cannot use the data folder {folder}: {error.strerror}") from None


@contextmanager
def own_folder(folder: Path) -> Iterator[None]:
    make_folder(folder)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise HeadraceError(
            f"another Headrace is already using the data folder {folder}, and two would damage its databases; "
            "stop it, or choose another --data-dir"
        ) from None
    except OSError as error:
        raise HeadraceError(f"cannot use the data folder {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def back_up(settings: Settings, target: Path) -> None:
    """The server may be running."""
    folder = settings.data_dir
    if settings.temporal_address or settings.database_url or settings.payload_url:
        raise HeadraceError("this backs up the embedded set-up only; back up outside services with their own tools")
    if not all((folder / name).exists() for name in _DATABASES):
        raise HeadraceError(f"{folder} is not the data folder of a server; name it with --data-dir")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, "backup")
            draft.touch(mode=0o600)
            for name in _DATABASES:
                with (
                    closing(sqlite3.connect(folder / name)) as live,
                    closing(sqlite3.connect(Path(scratch, name))) as copy,
                ):
                    live.backup(copy)
            with tarfile.open(draft, "w:gz", compresslevel=3) as archive:
                for path in (*(Path(scratch, name) for name in _DATABASES), *(folder / name for name in _FILES)):
                    if path.exists():
                        archive.add(path, path.name)
            draft.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise HeadraceError(f"could not write the backup {target}: {error}") from None


def restore(settings: Settings, backup: Path) -> None:
    folder = settings.data_dir
    with own_folder(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
        if any((folder / name).exists() for name in (*_DATABASES, *_FILES)):
            raise HeadraceError(f"{folder} holds data already; restore into a new folder")
        try:
            with tarfile.open(backup) as archive:
                archive.extractall(scratch, filter="data")
        except (OSError, EOFError, tarfile.TarError) as error:
            raise HeadraceError(f"cannot read the backup {backup}: {str(error).splitlines()[0]}") from None
        if not all(Path(scratch, name).exists() for name in _DATABASES):
            raise HeadraceError(f"{backup} is no backup of Headrace")
        for path in Path(scratch).iterdir():
            shutil.move(path, folder)
