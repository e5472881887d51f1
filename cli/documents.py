"""Finds, reads and compiles the documents named on the command line."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from activities.tasks import KINDS
from headrace.compiler import Compiled, compile_document
from headrace.compiler.needs import unmet_needs
from headrace.document.source import Source, check_name, integration_name, read_file
from headrace.errors import DocumentError, InvalidError, Problem
from headrace.values import quote

if TYPE_CHECKING:
    from headrace.publishing import Publisher

_SUFFIXES = (".json", ".yaml", ".yml")
_SECTIONS = {"taskConfigs", "task_configs", "triggerConfigs", "trigger_configs"}


@dataclass(frozen=True)
class File:
    path: Path
    name: str = ""
    in_folder: bool = False


@dataclass
class Loaded:
    path: Path
    source: Source
    compiled: Compiled


@dataclass
class Batch:
    loaded: list[Loaded] = field(default_factory=list)
    broken: dict[Path, list[Problem]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [item.compiled.plan.integration for item in self.loaded]


def assignments(texts: list[str], flag: str) -> dict[str, str]:
    """NAME=VALUE pairs. A value of @FILE is that file's text."""
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise InvalidError(f"{flag} takes NAME=VALUE, not {quote(text)}")
        try:
            from_file = value.startswith("@") and not value.startswith("@@")
            values[name] = Path(value[1:]).read_text("utf-8-sig") if from_file else value.removeprefix("@")
        except (OSError, UnicodeError) as error:
            raise InvalidError(f"{flag} {name}: cannot read {value[1:]} ({error}); write @@ for a plain @") from None
    return values


def find_files(arguments: list[str]) -> Iterator[File]:
    for argument in arguments:
        name, equals, rest = argument.partition("=")
        name, path = (check_name(name), Path(rest)) if equals and not Path(argument).exists() else ("", Path(argument))
        if not path.is_dir():
            yield File(path, name)
        elif name:
            raise InvalidError(f"{path} is a folder, and NAME=PATH names one file")
        else:
            for found in sorted(path.rglob("*")):
                hidden = any(part.startswith(".") for part in found.relative_to(path).parts)
                if found.suffix.lower() in _SUFFIXES and found.is_file() and not hidden:
                    yield File(found, in_folder=True)


def load(files: list[File], config: list[str]) -> Batch:
    values = assignments(config, "--config")
    batch = Batch()
    for file in files:
        try:
            source = read_file(file.path)
            if not file.in_folder or source.data.keys() & _SECTIONS:
                name = file.name or integration_name(source, file.path)
                batch.loaded.append(Loaded(file.path, source, compile_document(name, source.data, KINDS, values)))
        except DocumentError as error:
            batch.broken[file.path] = error.problems
        except InvalidError as error:
            batch.broken[file.path] = [Problem("", "name", f"{error}; NAME=PATH sets another")]
    return batch


def report(path: Path, problems: list[Problem], err: bool = True) -> None:
    for line in DocumentError(problems).message.splitlines():
        typer.secho(f"{path}: {line}", fg="yellow" if line.startswith("warning") else "red", err=err)


def load_for_publishing(files: list[File], config: list[str]) -> Batch:
    """All of the documents, or an error."""
    batch = load(files, config)
    for path, problems in batch.broken.items():
        report(path, problems)
    if batch.broken:
        raise InvalidError(f"nothing was published, since {len(batch.broken)} of the documents cannot be compiled")
    first: dict[str, Path] = {}
    for name, item in zip(batch.names, batch.loaded, strict=True):
        if not first.setdefault(name, item.path).samefile(item.path):
            raise InvalidError(f"{first[name]} and {item.path} are both named {name}; rename one with NAME=PATH")
    return batch


async def publish(publisher: "Publisher", batch: Batch) -> None:
    for item in batch.loaded:
        await publisher.apply(item.source, item.compiled)
    for item in batch.loaded:
        report(item.path, await publisher.warnings(item.compiled))
        logging.getLogger("headrace").info("Published %s from %s", item.compiled.plan.integration, item.path)


def check_files(arguments: list[str], config: list[str]) -> bool:
    batch = load(list(find_files(arguments)), config)
    if not batch.loaded and not batch.broken:
        raise InvalidError(f"there is no integration in {', '.join(arguments)}")
    for item in batch.loaded:
        plan = item.compiled.plan
        report(item.path, [*item.compiled.warnings, *unmet_needs(plan, batch.names)], err=False)
        count = f"{len(plan.tasks)} task{'s' * (len(plan.tasks) != 1)}"
        typer.secho(f"{item.path}: ok: {plan.integration}, {count}, fired by {', '.join(plan.triggers)}", fg="green")
    for path, problems in batch.broken.items():
        report(path, problems, err=False)
    return not batch.broken
