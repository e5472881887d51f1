"""Works out the config values with which a version is published. A value that was given stays until it is reset."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from headrace.compiler.config import DeclaredConfig, not_declared, short_name, unknown_names
from headrace.document.comparing import MASK, SOUNDS_SECRET, Change, Data, shown_value
from headrace.document.source import read_text
from headrace.errors import DocumentError, Problem
from headrace.expressions.values import Variables, same, to_number
from headrace.plan import Plan, Variable
from headrace.store.versions import Version


@dataclass(frozen=True)
class Given:
    """What a caller says of the config values."""

    values: Mapping[str, Any] = field(default_factory=dict)  # None takes a variable back to the document's value.
    reset: bool = False  # Keep none of those given earlier.


def _differs(published: Variable, own: Variable) -> bool:
    """Not by the spelling of a number, since the first release read YAML's 01067 as 1067."""
    is_same_number = to_number(own.default) is not None and to_number(own.default) == to_number(published.default)
    return published.default is not None and not (is_same_number or same(published.default, own.default))


@dataclass(frozen=True)
class Config:
    """A version's config values."""

    declared: DeclaredConfig
    variables: dict[str, Variable]
    given: list[str]  # The keys of those whose values are not the document's own.

    @classmethod
    def of(cls, version: Version, plan: Plan) -> "Config":
        declared = DeclaredConfig(read_text(version.content, version.format).data)
        variables = {key: plan.variables[key] for key in declared.keys if key in plan.variables}
        if version.given_config is not None:
            return cls(declared, variables, [key for key in version.given_config if key in variables])
        # The first release did not record this. A value that differs from the document's own must have been given.
        return cls(declared, variables, [key for key in variables if _differs(variables[key], declared.own[key])])

    @property
    def values(self) -> Variables:
        return {key: item.default for key, item in self.variables.items()}

    @property
    def secret(self) -> set[str]:
        """The masked ones, and those whose names say that they should be."""
        return self.declared.masked | {key for key in self.variables if SOUNDS_SECRET.search(short_name(key))}

    def shown(self) -> Variables:
        secret = self.secret
        return {
            short_name(key): MASK if key in secret and value is not None else shown_value(value)
            for key, value in self.values.items()
        }


@dataclass(frozen=True)
class Settled:
    declared: DeclaredConfig
    values: Variables  # By their keys: those given now, and those kept.
    kept: list[str]
    notes: list[str]
    warnings: list[Problem]
    misfits: list[Problem]  # Of values that would be kept, and are not of their variable's new type.

    def check(self) -> None:
        if self.misfits:
            raise DocumentError(self.misfits)

    def as_config(self, plan: Plan) -> Config:
        return Config(self.declared, {key: plan.variables[key] for key in self.declared.keys}, list(self.values))


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(map(short_name, keys))


def settle(data: Data, given: Given, in_use: Config | None, own: Config | None = None) -> Settled:
    """`own` is what this same version had when it was last published. It serves the variables that `in_use` lacks."""
    declared = DeclaredConfig(data)
    now = declared.by_key(given.values)
    earlier: dict[str, Config] = {}
    if own and not given.reset:
        earlier |= {key: own for key in own.given if not (in_use and key in in_use.variables)}
    if in_use and not given.reset:
        earlier |= dict.fromkeys(in_use.given, in_use)
    kept = {
        key: source.variables[key].default for key, source in earlier.items() if key in declared.own and key not in now
    }
    fitted, misfits = declared.fit(kept)

    notes = [f"Kept the config values that were given earlier: {_listed(kept)}"] if kept else []
    for key in kept:
        source, name = earlier[key], short_name(key)
        if fitted[key].type != source.variables[key].type:
            notes.append(f"The value of {name} was converted to its new type, {fitted[key].type.name}")
        if not same(declared.own[key].default, source.declared.own[key].default):
            notes.append(f"The document's own value of {name} has changed, but the one given earlier still applies")
    given_before = in_use.given if in_use else []
    if undone := [key for key in given_before if key in declared.own and key not in kept and now.get(key) is None]:
        notes.append(f"Reset to the document's own values: {_listed(undone)}")

    unknown = unknown_names(given.values, declared.keys)
    warnings = [not_declared("configParameters", name, declared.keys) for name in unknown]
    if gone := [key for key in given_before if key not in declared.own]:
        notes.append(f"Dropped the values of config variables that are no longer declared: {_listed(gone)}")
    new = [key for key in declared.keys if in_use and key not in in_use.variables and key not in now]
    if gone and new and not given.reset:
        warnings += [_perhaps_renamed(key, gone) for key in new]

    values = {key: value for key in declared.keys if (value := now.get(key, kept.get(key))) is not None}
    return Settled(declared, values, list(kept), notes, warnings, [_misfit(key, fitted[key]) for key in misfits])


def _perhaps_renamed(key: str, gone: list[str]) -> Problem:
    message = f"it is new, and does not get the value that {_listed(gone)} had; give it one, or unset it"
    return Problem(f"variable {key}", "", message, "warning")


def _misfit(key: str, variable: Variable) -> Problem:
    """It does not quote the value, which may be a secret."""
    message = (
        f"the value that was given earlier is not of its new type, {variable.type.name}; give another, or unset it"
    )
    return Problem(f"variable {key}", "value", message)


def compare_config(old: Config | None, new: Config, also_secret: Collection[str] = ()) -> list[Change]:
    """A value that is secret on either side is hidden on both."""
    before, after = old.values if old else {}, new.values
    secret = {*map(short_name, (*new.secret, *(old.secret if old else ()), *also_secret))}
    changes = []
    for key in before | after:
        if not same(before.get(key), after.get(key)):
            name = short_name(key)
            changes.append(Change.of_value(f"Config value {name}", before.get(key), after.get(key), name in secret))
    return changes
