"""The bodies of HTTP messages, going out or coming in: their media type, compression and charset."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable
from email.message import Message

import brotli

from headrace.charsets import UTF_8
from headrace.errors import InvalidError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Some servers add their default charset to every type. Read as Latin-1, any file would pass for text.
_BINARY = re.compile(
    r"(image|audio|video|font)/[^+]*|application/(octet-stream|pdf|zip|gzip|msword|vnd\.openxmlformats.*)"
)
_MOST_CODINGS = 3


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def charset_of(content_type: str, usual: str = UTF_8) -> str:
    """The charset that a Content-Type declares, or else the usual one."""
    header = Message()
    header["Content-Type"] = content_type
    return UTF_8 if _BINARY.fullmatch(media_type(content_type)) else header.get_content_charset() or usual


def unpack(content: bytes, content_encoding: str, limit: int) -> bytes:
    """Undo a Content-Encoding, and stop as soon as the result is past the limit.

    Names that are no compression are passed over: servers put `identity`, `none` and even charsets there.
    """
    codings = [name for name in re.split(r"[\s,]+", content_encoding.lower()) if name in _UNPACKERS]
    if len(codings) > _MOST_CODINGS:
        raise InvalidError(f"it is compressed more than the limit of {_MOST_CODINGS} times")
    for coding in reversed(codings if content else []):
        try:
            content = _UNPACKERS[coding](content, limit + 1)
        except EOFError:
            raise InvalidError(f"its {coding} data is cut short") from None
        except (OSError, zlib.error, brotli.error, zstd.ZstdError):
            raise InvalidError(f"it is not the {coding} data that its Content-Encoding announces") from None
        if len(content) > limit:
            raise InvalidError(f"unpacked, it is above the limit of {limit // 2**20} MB", 413)
    return content


def _gzip(packed: bytes, most: int) -> bytes:
    with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
        return file.read(most)


def _zstd(packed: bytes, most: int) -> bytes:
    with zstd.ZstdFile(io.BytesIO(packed)) as file:
        return file.read(most)


def _deflate(packed: bytes, most: int) -> bytes:
    # Some servers leave out the zlib header, which begins with the method 8 (RFC 9110, 8.4.1.2).
    unpacker = zlib.decompressobj(zlib.MAX_WBITS if packed[0] & 0x0F == 8 else -zlib.MAX_WBITS)
    content = unpacker.decompress(packed, most)
    if len(content) < most and not unpacker.eof:
        raise EOFError
    return content


def _brotli(packed: bytes, most: int) -> bytes:
    unpacker = brotli.Decompressor()
    content: bytes = unpacker.process(packed, output_buffer_limit=most)
    if len(content) < most and not unpacker.is_finished():
        raise EOFError
    return content


_UNPACKERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
