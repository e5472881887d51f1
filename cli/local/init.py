"""`headrace init`: a small project to start from."""

import os
import shlex
from importlib.resources import files
from pathlib import Path

import typer
from pydantic_core import to_json

from cli.extensions import extensions
from headrace.compiler.schema import document_schema
from headrace.errors import HeadraceError, InvalidError

_FLOW_FILES = ("quote.yaml", "quote.test.yaml")
_NEXT = (
    "headrace check flows",
    "headrace test flows",
    "headrace run flows/quote.yaml --input price=19.9 --input quantity=3",
    "headrace serve flows --watch",
)


def write_project(folder: Path) -> None:
    templates = files("cli.local") / "new_project"
    flows = {folder / "flows" / name: (templates / name).read_bytes() for name in _FLOW_FILES}
    schema = to_json(document_schema(extensions().kinds), indent=2) + b"\n"
    try:
        # Our test beside someone's own flow of that name would only fail, so the two come together or not at all.
        for path, content in flows.items():
            if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
                raise InvalidError(f"{path} is there already, so nothing was written; name another folder")
        (folder / "flows").mkdir(parents=True, exist_ok=True)
        for path, content in flows.items():
            _create(path, content)
        _create(folder / "headrace.schema.json", schema, "; `headrace schema` prints the current one")
        _create(folder / ".gitignore", b".headrace/\n", "; see that it lists .headrace/, which holds keys")
    except OSError as error:
        raise HeadraceError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    enter = [] if folder.samefile(Path.cwd()) else [f"cd {_as_argument(folder)}"]
    typer.echo("\n  ".join(["\nNext:", *enter, *_NEXT]))


def _create(path: Path, content: bytes, advice: str = "") -> None:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        typer.echo(f"Kept {path}, which was there{advice}")
    else:
        typer.echo(f"Wrote {path}")


def _as_argument(folder: Path) -> str:
    return shlex.quote(f"./{folder}" if str(folder).startswith("-") else str(folder))
