"""Connections: an export names one, and its owner binds that name to a system of their own."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, SecretStr
from pydantic.alias_generators import to_camel

Family = Literal["sql", "files", "messages", "http", "python"]


class Connection(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, extra="forbid", hide_input_in_errors=True, frozen=True
    )

    name: str
    family: Family
    url: SecretStr
    options: dict[str, Any] = {}  # For the driver. As secret as the URL.
    auth_profile: str = ""
