"""A file as a flow gives it for an upload or an attachment: `{filename, content or contentBytes, contentType}`."""

import re
from dataclasses import dataclass
from mimetypes import guess_type
from typing import Any

from headrace.bodies import charset_of
from headrace.charsets import encode, from_base64
from headrace.errors import InvalidError, suggest
from headrace.expressions.values import quote, to_text

OCTETS = "application/octet-stream"

_FIELDS = {name.lower(): name for name in ("filename", "content", "contentBytes", "contentType")}
_CONTENT_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+( *;[ -~]*)?", re.ASCII)


@dataclass(frozen=True)
class NamedFile:
    name: str
    content: bytes
    content_type: str


def is_file(value: Any) -> bool:
    return isinstance(value, dict) and any(key.lower() in ("filename", "contentbytes") for key in value)


def read_file(given: Any) -> NamedFile:
    """The case of a field's name is free, so that the file connector's `Content` and `ContentBytes` fit."""
    if not isinstance(given, dict):
        raise InvalidError(f"a file is an object with filename and content or contentBytes, not {quote(given)}")
    for key in given:
        if key.lower() not in _FIELDS:
            raise InvalidError(f"a file has no field {quote(key)}; {suggest(key, _FIELDS.values())}")
    fields = {_FIELDS[key.lower()]: to_text(value) for key, value in given.items() if value is not None}
    if not (name := " ".join(fields.get("filename", "").splitlines()).strip()):
        raise InvalidError("a file's filename is not set")
    guessed, compression = guess_type(f"/{name}")
    content_type = fields.get("contentType", "").strip() or (guessed if guessed and not compression else OCTETS)
    if not _CONTENT_TYPE.fullmatch(content_type):
        raise InvalidError(f"the contentType of {quote(name)} should be like text/csv, not {quote(content_type)}")
    if "contentBytes" in fields and (fields["contentBytes"] or "content" not in fields):
        return NamedFile(name, from_base64(fields["contentBytes"], f"the contentBytes of {quote(name)}"), content_type)
    if "content" not in fields:
        raise InvalidError(f"the file {quote(name)} has no content: neither content nor contentBytes is set")
    if content_type.startswith("text/") and "charset" not in content_type.lower():
        content_type += "; charset=utf-8"
    return NamedFile(name, encode(fields["content"], charset_of(content_type)), content_type)
