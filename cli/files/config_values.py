"""Gathers the config values that flags and files give, and warns of those that no integration takes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from cli.arguments import assignments
from cli.files.declarations import from_environment, reads_environment
from headrace.compiler.config import DeclaredConfig, not_declared, short_name, unknown_names
from headrace.document.source import SUFFIXES, read_values
from headrace.errors import InvalidError, Problem, suggest
from headrace.expressions.values import DataType, Variables

FOLDER = "config-values"

_OWN = "integrations"
_TEXT_TYPES = {DataType.STRING: str, DataType.STRING_ARRAY: list}


@dataclass(frozen=True)
class ConfigOptions:
    """What the command line says of config values."""

    values: list[str] = field(default_factory=list)  # NAME=VALUE
    environment: str | None = None
    files: list[Path] = field(default_factory=list)
    unset: list[str] = field(default_factory=list)
    reset: bool = False


class ValuesError(InvalidError):
    """The fault lies in a file or folder of values, and not in the integration that led there."""

    def __init__(self, path: Path, message: str) -> None:
        super().__init__(message)
        self.path = path


@dataclass
class _Values:
    values: Variables
    written: Variables = field(default_factory=dict)  # The same, with numbers and booleans as they were typed.
    takers: set[str] = field(default_factory=set)  # The keys that the integrations which read these declare.


@dataclass
class _File:
    path: Path
    shared: _Values
    own: dict[str, _Values]  # By integration.
    is_for_more: bool  # It also serves integrations that the command was not given.
    is_empty: bool
    readers: set[str] = field(default_factory=set)


@dataclass
class DocumentConfig:
    declared: DeclaredConfig
    values: Variables = field(default_factory=dict)  # By the declared keys. None takes back the document's own.
    secret: list[str] = field(default_factory=list)  # Those that come from environment variables.
    warnings: list[Problem] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return all(key in self.values for key in self.declared.keys)


def _read_file(path: Path, is_for_more: bool) -> _File:
    try:
        data, written = read_values(path)
        shared = _as_values({} if data is None else data, written, "the file")
        own, own_written = shared.values.pop(_OWN, None) or {}, shared.written.get(_OWN)
        by_name = _as_values(own, own_written, _OWN)
        found = {
            name: _as_values(values or {}, by_name.written.get(name), f"{_OWN}.{name}")
            for name, values in by_name.values.items()
        }
        for each in (shared, *found.values()):
            if blank := [name for name, value in each.values.items() if value is None]:
                raise InvalidError(f'{blank[0]} has no value; give it one, write "" for empty text, or remove the line')
    except InvalidError as error:
        raise ValuesError(path, error.message.removeprefix("invalid: ")) from None
    return _File(path, shared, found, is_for_more, is_empty=data is None)


def _as_values(data: Any, written: Any, what: str) -> _Values:
    """The error quotes nothing, since any line may hold a secret."""
    if not isinstance(data, dict):
        raise InvalidError(f"{what} should hold lines of the form `name: value`, with a space after the colon")
    return _Values(data, written if isinstance(written, dict) else {})


def _located(path: Path | str) -> Path:
    """Absolute, and without following links."""
    return Path(os.path.normpath(Path(path).absolute()))


class ConfigSources:
    """Flags outrank --config-file, which outranks the environment's file, which outranks a scaffold's values."""

    def __init__(self, options: ConfigOptions, roots: list[Path], needs_secrets: bool = True) -> None:
        """`roots` are the paths that the command was given. Without `needs_secrets`, `${NAME}` may be unset."""
        self._options = options
        self._roots = list(map(_located, roots))
        self._needs_secrets = needs_secrets
        self._flags = _Values(dict(assignments(options.values, "--config")))
        self._unset = _Values(dict.fromkeys(options.unset))
        self._files: dict[Path, _File] = {}
        self._has_environment = False
        if both := {*map(short_name, self._flags.values)} & {*map(short_name, options.unset)}:
            raise InvalidError(f"{min(both)} is both given and unset; leave out --config or --unset-config")

    def files_for(self, path: Path, is_scaffold: bool) -> list[Path]:
        """Those that give values to the integration at this path. A later one outranks an earlier."""
        wanted, folder = self._options.environment, self._folder_for(path)
        if not (wanted and folder):
            return self._options.files
        present = sorted(item for item in folder.glob("[!.]*") if item.suffix.lower() in SUFFIXES)
        found = [item for item in present if item.stem == wanted]
        if found[1:]:
            raise ValuesError(folder, f"both {found[0].name} and {found[1].name} are for {wanted}; remove one")
        if not (found or is_scaffold):
            remedy = suggest(wanted, [item.stem for item in present])
            raise ValuesError(folder, f"it has no file for the environment {wanted}; {remedy}")
        return [*found, *self._options.files]

    def _folder_for(self, path: Path) -> Path | None:
        """The nearest: beside it, or above it as far as the current folder or one that the command was given."""
        tops, beside = [Path.cwd(), *self._roots], _located(path).parent
        above = [folder for folder in beside.parents if any(map(folder.is_relative_to, tops))]
        found = next((folder / FOLDER for folder in (beside, *above) if (folder / FOLDER).is_dir()), None)
        return found.relative_to(Path.cwd()) if found and found.is_relative_to(Path.cwd()) else found

    def for_document(
        self, name: str, path: Path, data: dict[str, Any], of_scaffold: Variables | None
    ) -> DocumentConfig:
        config = DocumentConfig(declared := DeclaredConfig(data))
        config.values = {key: value for key, value in declared.by_key(of_scaffold or {}).items() if value is not None}
        for unknown in unknown_names(of_scaffold or (), declared.keys):
            config.warnings.append(not_declared("config-variables", unknown, declared.keys))
        paths = self.files_for(path, of_scaffold is not None)
        self._has_environment |= of_scaffold is not None or paths != self._options.files
        for file in map(self._file, paths):
            file.readers.add(name)
            for values in (file.shared, *([file.own[name]] if name in file.own else [])):
                self._take(config, values, file.path)
        for flags in (self._flags, self._unset):
            flags.takers.update(declared.keys)
            config.values |= declared.by_key(flags.values)
        return config

    def _file(self, path: Path) -> _File:
        if path not in self._files:
            is_whole = path in self._options.files or any(map(_located(path).is_relative_to, self._roots))
            self._files[path] = _read_file(path, is_for_more=not is_whole)
        return self._files[path]

    def _take(self, config: DocumentConfig, values: _Values, path: Path) -> None:
        values.takers.update(config.declared.keys)
        written = config.declared.by_key(values.written)
        for key, value in config.declared.by_key(values.values).items():
            # As text, 01067 and 1.10 are not the numbers that YAML takes them for.
            if isinstance(written.get(key), _TEXT_TYPES.get(config.declared.own[key].type, ())):
                value = written[key]
            if reads_environment(value):
                config.secret.append(key)
            try:
                config.values[key] = from_environment(value)
            except InvalidError as error:
                if self._needs_secrets:
                    raise ValuesError(path, f"{short_name(key)}: {error}") from None
                continue
            if value != "" and config.values[key] == "":  # As CI services pass a secret that they lack.
                message = f"{value} is empty in the environment, so the value is empty text"
                config.warnings.append(Problem(str(path), short_name(key), message, "warning"))

    def warnings(self) -> Iterator[tuple[str, Problem]]:
        """Once every integration has been read: what none of them took, each with where it was given."""
        for flag, given in (("--config", self._flags), ("--unset-config", self._unset)):
            yield from (
                (flag, not_declared("", name, given.takers)) for name in unknown_names(given.values, given.takers)
            )
        if (wanted := self._options.environment) and not self._has_environment:
            message = f"there is no scaffold and no {FOLDER}/{wanted}.yaml, so it is ignored"
            yield "--env", Problem("", wanted, message, "warning")
        for file in {**self._files, **{path: self._file(path) for path in self._options.files}}.values():
            yield from ((str(file.path), problem) for problem in _unused_in(file))


def _unused_in(file: _File) -> Iterator[Problem]:
    def is_reported(name: str, still_open: set[str]) -> bool:
        """A name may be meant for an integration that is not at hand. Then only a likely slip is."""
        return not file.is_for_more or bool(get_close_matches(name[:100], still_open, 1, 0.75))

    if file.is_empty:
        yield Problem("", "", "it is empty; if it is to give no values, write {} in it", "warning")
    keys = file.shared.takers
    without_value = {*map(short_name, keys)} - {*map(short_name, file.shared.values)}
    for name in unknown_names(file.shared.values, keys):
        if is_reported(short_name(name), without_value):
            yield not_declared("", name, keys)
    for integration, own in file.own.items():
        if integration in file.readers:
            for name in unknown_names(own.values, own.takers):
                yield not_declared(f"{_OWN}.{integration}", name, own.takers)
        elif is_reported(integration, file.readers - file.own.keys()):
            message = f"no integration has this name, so it is ignored; {suggest(integration, sorted(file.readers))}"
            yield Problem(_OWN, integration, message, "warning")
