"""Between text and bytes, by a declared charset or by Base64. Nothing is guessed or replaced."""

from base64 import b64decode

from headrace.errors import InvalidError, shorten

UTF_8 = "UTF-8"


def known_charset(name: object) -> str:
    try:
        "".encode(str(name))
    except (LookupError, ValueError):
        raise InvalidError(
            f"the charset {shorten(str(name), 100)} is not known; use one such as utf-8, windows-1252 or utf-16"
        ) from None
    return str(name)


def decode(content: bytes, charset: str, what: str = "it", remedy: str = "") -> str:
    """A byte order mark is no part of the text."""
    try:
        return content.decode(known_charset(charset)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        cause = f" (the byte 0x{error.object[error.start]:02X} at offset {error.start:,})"
    except UnicodeError:  # Such codecs as punycode name no place.
        cause = ""
    raise InvalidError(f"{what} is not text in the charset {charset}{cause}" + (f"; {remedy}" if remedy else ""))


def encode(text: str, charset: str, what: str = "the text") -> bytes:
    try:
        return text.encode(known_charset(charset))
    except UnicodeEncodeError as error:
        character = f"{text[error.start]!r} (U+{ord(text[error.start]):04X})"
    except UnicodeError:
        character = "something"
    raise InvalidError(f"{what} holds {character}, which the charset {charset} lacks; declare another, such as UTF-8")


def from_base64(text: str, what: str) -> bytes:
    """Either alphabet, with or without padding and line breaks."""
    digits = "".join(text.split()).rstrip("=")
    try:
        return b64decode(digits + "=" * (-len(digits) % 4), b"-_", validate=True)
    except ValueError:
        raise InvalidError(f"{what} is not Base64") from None
