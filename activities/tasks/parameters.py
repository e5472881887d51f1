"""The parameters, and the types of parameters, that several kinds of task share."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator

from activities.tasks.base import EffectTask
from activities.tasks.google_shapes import AuthConfig, ParameterMap, is_parameter_map
from headrace.compiler.parameters import ANY_JSON, TypeName
from headrace.expressions.parameter_maps import entries
from headrace.expressions.values import to_text
from headrace.plan import Need
from headrace.spelling import Members


def _texts(given: Any) -> list[str]:
    """One text or a list of them, in which a reference may have put a list again."""
    if isinstance(given, list):
        return [text for item in given for text in _texts(item)]
    return [] if given is None else [to_text(given)]


Map = Annotated[
    list[tuple[str, str]],
    BeforeValidator(entries, json_schema_input_type=dict[str, Any]),
    TypeName("map"),
    Members(ParameterMap, is_parameter_map),
]
Texts = Annotated[
    list[str], BeforeValidator(_texts, json_schema_input_type=list[str] | str), TypeName("text, or a list")
]
Text = Annotated[str, BeforeValidator(to_text), ANY_JSON]


def upper(value: Any) -> Any:
    return value.strip().upper() if isinstance(value, str) else value


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class AuthenticatedTask(EffectTask):
    """A task that may name an auth profile."""

    auth_config_name: str = ""
    """The name of an auth profile. The task fails when there is none of that name."""
    auth_config: Annotated[dict[str, Any] | str, Members(AuthConfig)] = ""
    """An auth profile by its id, alone or as `{authConfigId: ID}`."""

    @property
    def profile(self) -> str:
        by_id = self.auth_config.get("authConfigId") if isinstance(self.auth_config, dict) else self.auth_config
        return self.auth_config_name or to_text(by_id or "")

    def needs(self) -> Iterable[Need]:
        return [Need(what="auth profile", name=self.profile)] if self.profile else []
