"""The fields of a payload, and the content of files in payloads."""

from base64 import b64encode
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from activities.connectors.files.store import in_utc
from headrace.charsets import decode, encode, from_base64, known_charset
from headrace.errors import InvalidError
from headrace.expressions.values import quote, to_text


class Payload:
    """Google's connectors ignore the case of a field's name."""

    def __init__(self, value: Any, usual_charset: str) -> None:
        if not isinstance(value, dict):
            raise InvalidError(f"the payload must be an object, not {quote(value)}")
        self._fields = {name.lower(): to_text(item) for name, item in value.items() if item is not None}
        self._usual_charset = usual_charset

    def text(self, name: str) -> str:
        return self._fields[name.lower()] if self._has(name) else ""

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
        is_bytes = self.flag("HasBytes") or (self._has("ContentBytes") and not self.text("Content"))
        if not self._has("ContentBytes" if is_bytes else "Content"):
            raise InvalidError("the payload needs Content, or HasBytes and ContentBytes")
        if not is_bytes:
            return encode(self.text("Content"), self._charset(), "Content")
        return from_base64(self.text("ContentBytes"), "ContentBytes")

    def downloaded(self, path: str, data: bytes) -> dict[str, str]:
        """A file's content, in the form that this payload asks for."""
        if self.flag("HasBytes"):
            return {"ContentBytes": b64encode(data).decode()}
        remedy = "set Charset to the file's own, such as windows-1252 or utf-16, or set HasBytes if it is not text"
        return {"Content": decode(data, self._charset(), quote("/" + path), remedy)}

    def _has(self, name: str) -> bool:
        """Google's payloads have fields that mean nothing here, so only one that looks misspelt is refused."""
        if name.lower() in self._fields:
            return True
        if close := get_close_matches(name.lower(), self._fields, 1, cutoff=0.9):
            raise InvalidError(f"the payload has the unknown field {quote(close[0])}; did you mean {name}?")
        return False

    def _charset(self) -> str:
        if not self._has("Charset") and self.text("Encoding").upper() not in ("", "NONE", "BASE64", "UTF-8", "UTF8"):
            raise InvalidError(f"Encoding does not choose a charset; give {quote(self.text('Encoding'))} as Charset")
        return known_charset(self.text("Charset") or self._usual_charset)
