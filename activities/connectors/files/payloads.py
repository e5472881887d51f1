"""The fields of a payload, and the content of files in payloads."""

from base64 import b64decode, b64encode
from datetime import datetime
from typing import Any

from activities.connectors.files.store import in_utc
from headrace.errors import InvalidError
from headrace.expressions.values import quote, to_text


class Payload:
    """Google's connectors ignore the case of a field's name."""

    def __init__(self, value: Any) -> None:
        if not isinstance(value, dict):
            raise InvalidError(f"the payload must be an object, not {quote(value)}")
        self._fields = {name.lower(): to_text(item) for name, item in value.items() if item is not None}

    def text(self, name: str) -> str:
        return self._fields.get(name.lower(), "")

    def required(self, *names: str) -> str:
        if found := next(filter(None, map(self.text, names)), None):
            return found
        raise InvalidError(f"the payload needs {names[0]}")

    def flag(self, name: str) -> bool:
        if (text := self.text(name).lower()) not in ("", "true", "false"):
            raise InvalidError(f"{name} must be true or false, not {quote(self.text(name))}")
        return text == "true"

    def moment(self, name: str) -> datetime | None:
        try:
            return in_utc(datetime.fromisoformat(self.text(name))) if self.text(name) else None
        except ValueError:
            raise InvalidError(f"{name} must be a date such as 2024-02-29, not {quote(self.text(name))}") from None

    def content(self) -> bytes:
        is_bytes = self.flag("HasBytes") or (self.text("ContentBytes") and not self.text("Content"))
        name = "ContentBytes" if is_bytes else "Content"
        if name.lower() not in self._fields:
            raise InvalidError("the payload needs Content, or HasBytes and ContentBytes")
        if not is_bytes:
            return self.text(name).encode()
        try:
            return b64decode("".join(self.text(name).split()), validate=True)
        except ValueError:
            raise InvalidError("ContentBytes is not Base64") from None


def content_fields(data: bytes, as_bytes: bool) -> dict[str, str]:
    if as_bytes:
        return {"ContentBytes": b64encode(data).decode()}
    try:
        return {"Content": data.decode()}
    except UnicodeDecodeError:
        # Flows download images without HasBytes. They go on, and the exact bytes come along.
        return {"Content": data.decode(errors="replace"), **content_fields(data, as_bytes=True)}
