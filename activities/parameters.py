"""The parameters, and the types of parameters, that several kinds of task share."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator

from activities.task import EffectTask
from headrace.errors import InvalidError
from headrace.plan import Need
from headrace.typed import unwrap
from headrace.values import parse_json, quote, to_text


def field_value(field: Any) -> Any:
    """One side of an entry in Google's ParameterMap."""
    if not isinstance(field, dict):
        return field
    reference = field.get("referenceKey", field.get("reference_key"))
    return unwrap(field.get("literalValue", field.get("literal_value"))) if reference is None else reference


def entries(given: Any) -> Any:
    """The pairs of a ParameterMap or of a plain object. A list stands for a repeated key; unset values are left out."""
    given = parse_json(given) if isinstance(given, str) else given
    if not given:
        return []
    if not isinstance(given, dict):
        raise InvalidError(f"{quote(given)} should be an object of names and values")
    pairs: Iterable[tuple[Any, Any]] = given.items()
    if "@type" in given or isinstance(given.get("entries"), list):
        listed = given.get("entries") or []
        if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
            raise InvalidError(f"{quote(listed)} should be a list of objects with a key and a value")
        pairs = [(field_value(entry.get("key")), field_value(entry.get("value"))) for entry in listed]
    return [
        (to_text(key), to_text(item))
        for key, value in pairs
        for item in (value if isinstance(value, list) else [value])
        if key not in (None, "") and item is not None
    ]


def _texts(given: Any) -> list[str]:
    """One text or a list of them, in which a reference may have put a list again."""
    if isinstance(given, list):
        return [text for item in given for text in _texts(item)]
    return [] if given is None else [to_text(given)]


Map = Annotated[list[tuple[str, str]], BeforeValidator(entries, json_schema_input_type=dict[str, Any])]
Texts = Annotated[list[str], BeforeValidator(_texts, json_schema_input_type=list[str] | str)]
Text = Annotated[str, BeforeValidator(to_text, json_schema_input_type=Any)]


def upper(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class AuthenticatedTask(EffectTask):
    """A task that may name an auth profile."""

    auth_config_name: str = ""
    auth_config: dict[str, Any] | str = ""

    @property
    def profile(self) -> str:
        by_id = self.auth_config.get("authConfigId") if isinstance(self.auth_config, dict) else self.auth_config
        return self.auth_config_name or to_text(by_id or "")

    def needs(self) -> Iterable[Need]:
        return [Need(what="auth profile", name=self.profile)] if self.profile else []
