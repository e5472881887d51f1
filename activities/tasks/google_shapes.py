"""The members of the objects that Google nests in parameters, so that the compiler can tell a misspelt one."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _EitherCase(_Shape):
    model_config = ConfigDict(validate_by_name=True)


class _ValueOrReference(_EitherCase):
    literal_value: Any
    reference_key: Any


class _Entry(_Shape):
    key: _ValueOrReference
    value: _ValueOrReference


class ParameterMap(_Shape):
    google_only: ClassVar = ("keyType", "valueType")

    entries: list[_Entry]


def is_parameter_map(given: Any) -> bool:
    return isinstance(given, dict) and ("@type" in given or isinstance(given.get("entries"), list))


class AuthConfig(_Shape):
    google_only: ClassVar = ("allowedCredentialTypes", "allowedServiceAccountInContext", "useServiceAccountInContext")

    auth_config_id: Any


class _Connection(_Shape):
    google_only: ClassVar = ("serviceName", "host")

    connection_name: Any
    connector_version: Any


class ConnectorConfig(_Shape):
    connection: _Connection
    operation: Any


class QueryRequest(_Shape):
    query: _ValueOrReference
    query_parameters: Any
    deadline_in_seconds: _ValueOrReference
    page_size: _ValueOrReference


class Notification(_EitherCase):
    proto_values: list["Notification"]
    email_address: "Notification"
    email: Any
