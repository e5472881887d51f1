"""Text and bytes, in the charset that a task or a connection declares. Nothing is guessed or replaced."""

from base64 import b64decode

from headrace.errors import InvalidError
from headrace.expressions.values import quote

UTF_8 = "UTF-8"


def known_charset(name: object) -> str:
    try:
        "".encode(str(name))
    except (LookupError, ValueError):
        raise InvalidError(
            f"there is no charset {quote(name)}; use one such as utf-8, windows-1252 or utf-16"
        ) from None
    return str(name)


def decode(data: bytes, charset: str, what: str, remedy: str) -> str:
    """A byte order mark is no part of the text."""
    try:
        return data.decode(charset).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        cause = f"the byte 0x{error.object[error.start]:02X} at offset {error.start:,}"
        raise InvalidError(f"{what} is not valid {charset} ({cause}); {remedy}") from None


def encode(text: str, charset: str, what: str) -> bytes:
    try:
        return text.encode(charset)
    except UnicodeEncodeError as error:
        character = quote(text[error.start])
        raise InvalidError(f"{what} holds {character}, which the charset {charset} lacks; use another") from None


def from_base64(text: str, what: str) -> bytes:
    try:
        return b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise InvalidError(f"{what} is not Base64") from None
