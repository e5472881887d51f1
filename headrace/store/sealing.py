"""Columns that hold users' values. They are encrypted when payloads are, and open either way."""

import json
from base64 import b64decode, b64encode
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import JSON, ColumnElement, Dialect, String, Text, TypeDecorator, literal

from headrace.security.keyring import Keyring, load_keyring
from headrace.settings import Settings

_MARK = "headrace-sealed:"


def is_sealed(stored: object) -> bool:
    return isinstance(stored, str) and stored.startswith(_MARK)


class Sealer:
    def __init__(self, settings: Settings) -> None:
        self.enabled = settings.encrypt_payloads
        self._settings = settings

    @cached_property
    def _keyring(self) -> Keyring:
        """Late, since `migrate` needs no key."""
        return load_keyring(self._settings)

    def seal(self, text: str) -> str:
        return _MARK + b64encode(self._keyring.encrypt(text.encode())).decode()

    def open(self, stored: str) -> str:
        return self._keyring.decrypt(b64decode(stored.removeprefix(_MARK))).decode()


# A column's type is shared by all databases, and is told only the dialect, of which each engine has its own.
SEALERS: WeakKeyDictionary[Dialect, Sealer] = WeakKeyDictionary()


class SealedText(TypeDecorator[str]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        # Text that only looks sealed is always sealed, or it could not be read back.
        return SEALERS[dialect].seal(value) if value and (SEALERS[dialect].enabled or is_sealed(value)) else value

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return SEALERS[dialect].open(value) if value and is_sealed(value) else value


class SealedString(SealedText):
    impl = String  # type: ignore[assignment]
    cache_ok = True


class SealedJson(TypeDecorator[Any]):
    """For arrays and objects. A sealed one is a JSON string."""

    impl = JSON
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return SEALERS[dialect].seal(json.dumps(value)) if value and SEALERS[dialect].enabled else value

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return json.loads(SEALERS[dialect].open(value)) if is_sealed(value) else value


class _AlwaysSealed(TypeDecorator[str]):
    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str:
        return SEALERS[dialect].seal(value or "")


def holds(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """In clear or sealed, since the setting may have changed. The same text is always sealed alike."""
    return column.in_([literal(text, String), literal(text, _AlwaysSealed)])
