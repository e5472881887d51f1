"""Finds, reads and compiles the files named on the command line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import typer

from cli.arguments import assignments
from cli.extensions import extensions
from cli.files.declarations import Declaration, declarations_in, in_order
from cli.files.scaffold import is_scaffold, read_scaffold
from headrace.compiler import Compiled, compile_document
from headrace.document.source import Source, check_name, integration_name, read_file
from headrace.errors import DocumentError, InvalidError, Problem
from headrace.expressions.typed import unwrap

_SUFFIXES = (".json", ".yaml", ".yml")
_CASE_SECTIONS = {"testTaskConfigs", "test_task_configs", "testInputParameters", "test_input_parameters"}
_SECTIONS = {"taskConfigs", "task_configs", "triggerConfigs", "trigger_configs"}


@dataclass(frozen=True)
class File:
    """A file, or the folder of a scaffold."""

    path: Path
    name: str = ""
    in_folder: bool = False

    def changed_at(self) -> int:
        return max(path.stat().st_mtime_ns for path in (self.path, *self.path.rglob("*")))


@dataclass(frozen=True)
class Selection:
    paths: list[str]
    config: list[str] = field(default_factory=list)
    environment: str | None = None

    def files(self) -> Iterator[File]:
        for argument in self.paths:
            name, equals, rest = argument.partition("=")
            named = equals and not Path(argument).exists()
            name, path = (check_name(name), Path(rest)) if named else ("", Path(argument))
            if not path.is_dir() or is_scaffold(path):
                yield File(path, name)
            elif name:
                raise InvalidError(f"{path} is a folder, and NAME=PATH names one file")
            else:
                yield from _files_in(path)


def _files_in(folder: Path) -> Iterator[File]:
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir() and not path.is_symlink():
            yield from [File(path)] if is_scaffold(path) else _files_in(path)
        elif path.suffix.lower() in _SUFFIXES:
            yield File(path, in_folder=True)


@dataclass
class Loaded:
    path: Path
    source: Source
    config: dict[str, Any]
    compiled: Compiled


@dataclass(frozen=True)
class CaseFile:
    path: Path
    data: dict[str, Any]
    integration: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)


@dataclass
class Batch:
    loaded: list[Loaded] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    cases: list[CaseFile] = field(default_factory=list)
    broken: dict[Path, list[Problem]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [item.compiled.plan.integration for item in self.loaded]

    @property
    def provides(self) -> set[tuple[str, str]]:
        own = {("integration", name) for name in self.names} | {
            ("connection", name) for name in extensions().connectors
        }
        return own.union(*(item.provides for item in self.declarations))


def load(selection: Selection, files: list[File] | None = None) -> Batch:
    config = assignments(selection.config, "--config")
    batch = Batch()
    for file in selection.files() if files is None else files:
        try:
            _load_into(batch, file, config, selection.environment)
        except DocumentError as error:
            batch.broken[file.path] = error.problems
        except InvalidError as error:
            batch.broken[file.path] = [Problem("", "", error.message)]
    batch.declarations = in_order(batch.declarations)
    return batch


def _load_into(batch: Batch, file: File, config: dict[str, Any], environment: str | None) -> None:
    if file.path.is_dir():
        scaffold = read_scaffold(file.path, environment)
        name, source, warnings = file.name or check_name(scaffold.name), scaffold.source, scaffold.warnings
        batch.declarations += scaffold.declarations
        for path, data, typed in scaffold.cases:
            batch.cases.append(CaseFile(path, data, name, {key: unwrap(value) for key, value in typed.items()}))
        # By its shortest spelling, which the command line's value then replaces or outranks.
        config = {key.strip("`").removeprefix("CONFIG_"): value for key, value in scaffold.config.items()} | config
    else:
        source, warnings = read_file(file.path), []
        if source.data.keys() & _CASE_SECTIONS:
            batch.cases.append(CaseFile(file.path, source.data, str(source.data.get("integration") or "")))
            return
        declared = declarations_in(file.path, source.data)
        batch.declarations += declared
        if not source.data.keys() & _SECTIONS and (file.in_folder or declared):
            return
        if declared:
            raise InvalidError("an integration is stored as it is written, so declare the rest in another file")
        name = file.name or integration_name(source, file.path)
    compiled = compile_document(name, source.data, extensions().kinds, config)
    compiled.warnings.extend(warnings)
    batch.loaded.append(Loaded(file.path, source, config, compiled))


def report(path: Path, problems: list[Problem], err: bool = True) -> None:
    for line in DocumentError(problems).message.splitlines():
        typer.secho(f"{path}: {line}", fg="yellow" if line.startswith("warning") else "red", err=err)


def load_for_publishing(selection: Selection, files: list[File] | None = None) -> Batch:
    """All of the documents, or an error."""
    batch = load(selection, files)
    for path, problems in batch.broken.items():
        report(path, problems)
    if batch.broken:
        raise InvalidError(f"nothing was published, since {len(batch.broken)} of the documents cannot be compiled")
    first: dict[str, Path] = {}
    for name, item in zip(batch.names, batch.loaded, strict=True):
        if not first.setdefault(name, item.path).samefile(item.path):
            raise InvalidError(f"{first[name]} and {item.path} are both named {name}; rename one with NAME=PATH")
    return batch


def load_first(selection: Selection) -> tuple[Batch, Loaded]:
    batch = load_for_publishing(selection)
    if not batch.loaded:
        raise InvalidError(f"there is no integration in {', '.join(selection.paths)}")
    return batch, batch.loaded[0]
