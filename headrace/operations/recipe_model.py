"""A polling recipe: one trigger, and one action."""

import re
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from headrace.errors import InvalidError
from headrace.expressions.durations import Seconds
from headrace.expressions.values import to_text
from headrace.security.auth_profiles import Part

Url = Annotated[str, Field(pattern=r"^https?://\S+$")]

_SECTION = re.compile(r"\{\{([#^])\s*([\w.-]+)\s*\}\}(.*?)\{\{/\s*\2\s*\}\}", re.DOTALL)
_MARKER = re.compile(r"\{\{\{?\s*([\w.-]+)\s*\}?\}\}")


class Side(Part):
    """A Botize application's function, a JSON list to watch, or an integration to fire."""

    model_config = ConfigDict(extra="forbid")

    url: Url | None = None
    auth_profile: str = ""
    app: str = ""
    id: str = ""
    form_data: dict[str, Any] = {}
    authentication: dict[str, Any] | None = None
    items_path: str = ""
    id_path: str = ""
    integration: str = ""
    trigger_id: str = ""

    @property
    def is_application(self) -> bool:
        return bool(self.url and self.app and self.id)

    def shown(self) -> dict[str, Any]:
        shown = {key: value for key, value in self.as_json().items() if key != "authentication"}
        address, mark, query = re.sub(r"//[^/]*@", "//", self.url or "").partition("?")
        return shown | ({"url": address + mark + re.sub("=[^&]*", "=***", query)} if self.url else {})

    def keep_secrets_of(self, old: "Side") -> None:
        """Whoever writes back what they read never saw them."""
        if self.url == old.shown().get("url"):
            self.url, self.authentication = old.url, self.authentication or old.authentication


class Recipe(Part):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$")]
    interval: Annotated[Seconds, Field(ge=1)]
    trigger: Side
    action: Side
    max_errors: Annotated[int, Field(ge=0, le=1_000_000)] = 10
    """So many errors in a row disable it. With 0, none do."""

    @model_validator(mode="after")
    def _check_sides(self) -> Self:
        if self.trigger.is_application == bool(self.trigger.url and self.trigger.id_path):
            raise InvalidError("trigger needs either url, app and id, or url and idPath")
        if self.action.is_application == bool(self.action.integration):
            raise InvalidError("action needs either url, app and id, or integration")
        return self


def fill_markers(form: Any, values: dict[str, Any]) -> Any:
    """Put the trigger's values in place of `{{name}}`, in one pass and with no escaping."""
    if isinstance(form, dict):
        return {key: fill_markers(item, values) for key, item in form.items()}
    if isinstance(form, list):
        return [fill_markers(item, values) for item in form]
    if not isinstance(form, str):
        return form

    def section(match: re.Match[str]) -> str:
        is_set, wants_it_set = bool(values.get(match[2])), match[1] == "#"
        return match[3] if is_set == wants_it_set else ""

    count = 1
    while count:
        form, count = _SECTION.subn(section, form)
    return _MARKER.sub(lambda match: "" if values.get(match[1]) is None else to_text(values[match[1]]), form)


def markers_in(form: dict[str, Any]) -> set[str]:
    return set(re.findall(r"\{\{[#^{]?\s*([\w.-]+)", to_text(form)))
