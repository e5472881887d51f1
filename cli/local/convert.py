"""`headrace convert`: one file to standard output or to a file, and a folder to a folder."""

from pathlib import Path

import typer

from cli.extensions import extensions
from cli.files.documents import Loaded, Selection, load, report
from headrace.convert import Converted, Target, convert
from headrace.errors import InvalidError


def convert_files(selection: Selection, to: Target, output: Path | None, force: bool) -> bool:
    """Whether every integration was converted. One that is not keeps none of the others from it."""
    given, files = Path(selection.paths[0]), list(selection.files())
    is_folder = given.is_dir() and [file.path for file in files] != [given]
    if is_folder and output is None:
        raise InvalidError(f"{given} is a folder; name the folder to write to with --output")
    batch = load(selection, needs_secrets=False)
    for path, problems in batch.broken.items():
        report(path, problems)
    if not (batch.loaded or batch.broken):
        raise InvalidError(f"there is no integration in {given}")
    written: dict[Path, Path] = {}
    failures = len(batch.broken)
    for item in batch.loaded:
        try:
            converted = convert(item.compiled.plan.integration, item.source, extensions().kinds, to)
            if output is None:
                typer.echo(converted.text.encode(), nl=False)
            else:
                target = output / item.path.relative_to(given) if is_folder else output
                _write(item, converted, _named(target, item, converted) if is_folder else target, written, force)
        except InvalidError as error:
            failures += 1
            typer.secho(f"{item.path}: {error}", fg="red", err=True)
        else:
            for note in converted.notes:
                typer.secho(f"{item.path}: note: {note}", fg="yellow", err=True)
    if is_folder and (batch.declarations or batch.cases):
        typer.echo("Only integrations were written. Test cases and other files need no converting.", err=True)
    return not failures


def _named(target: Path, item: Loaded, converted: Converted) -> Path:
    stem = item.compiled.plan.integration if item.path.is_dir() else target.stem
    return target.with_name(f"{stem}.{converted.format.lower()}")


def _write(item: Loaded, converted: Converted, target: Path, written: dict[Path, Path], force: bool) -> None:
    if written.setdefault(target, item.path) != item.path:
        raise InvalidError(f"{written[target]} was written to {target} already; rename one of them")
    content = converted.text.encode()
    try:
        if target.exists() and not force and target.read_bytes() != content:
            raise InvalidError(f"{target} is there already; add --force to replace it")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    except OSError as error:
        raise InvalidError(f"cannot write {target}: {error.strerror}") from None
    typer.echo(f"{item.path} -> {target}")
