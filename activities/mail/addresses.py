"""Mail addresses as people write them, and as mail servers take them."""

import re
import unicodedata
from email.headerregistry import Address
from email.utils import getaddresses, parseaddr

import idna

from headrace.errors import InvalidError
from headrace.expressions.values import quote

# With =? an address would be read as an encoded word, and become another.
_ADDRESS = re.compile(r"""(?!.*=\?)([^\s@<>(),;:"\[\]\\\x00-\x1f\x7f]+)@((?:[\w.-]|[^\x00-\x7f])+)""")


def parse_addresses(texts: list[str]) -> list[str]:
    """Each text may hold several addresses, with or without names."""
    addresses = []
    for text in filter(None, (text.replace(";", ",").strip(", \t\r\n") for text in texts)):
        found = [address for _, address in getaddresses([re.sub(r",[ ,]*,", ",", text)])]
        if "\n" in text or "\r" in text or not found:
            raise InvalidError(f"{quote(text)} is not a mail address")
        addresses += ["@".join(_parts(address, quote(text))) for address in found]
    return addresses


def parse_sender(text: str) -> Address:
    name, address = parseaddr(text)
    return Address(name, *_parts(address, f"HEADRACE_MAIL_FROM, {quote(text)},"))


def _parts(address: str, shown: str) -> tuple[str, str]:
    """The local part, and the domain in ASCII."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise InvalidError(f"{shown} is not a mail address")
    try:
        # Python's own codec is IDNA 2003, which sends mail for straße.de to strasse.de.
        domain = match[2] if match[2].isascii() else idna.encode(match[2], uts46=True).decode()
    except idna.IDNAError as error:
        raise InvalidError(f"{shown} is not a mail address, as its domain is not valid: {error}") from None
    return unicodedata.normalize("NFC", match[1]), domain
