"""What every back end's TLS settings share. A setting that asks for a check is honoured, or refused."""

from pathlib import Path

from headrace.errors import TaskError
from headrace.expressions.values import quote

_SWITCHES = dict.fromkeys(("true", "yes", "on", "1", "required"), True) | dict.fromkeys(
    ("false", "no", "off", "0", "none"), False
)


def switch(name: str, value: object) -> bool:
    """In a URL a switch is text, and drivers take even "false" for true."""
    try:
        return _SWITCHES[str(value).lower()]
    except KeyError:
        raise TaskError(f"the connection's {name} must be true or false", 400) from None


def check_exists(name: str, path: object) -> None:
    """Drivers do not say which file they miss, and some go on without it."""
    if path and "\n" in str(path):  # It may be a key, so it is not shown.
        raise TaskError(f"the connection's {name} must be the path of a file, not its text", 400)
    if path and not Path(str(path)).exists():
        raise TaskError(f"the connection's {name} names {quote(str(path))}, which the worker does not have", 400)


def is_untrusted(error: BaseException) -> bool:
    """Drivers wrap the refusal of a certificate in errors of their own, but keep OpenSSL's or libpq's words."""
    return any(words in str(error) for words in ("certificate verify failed", "does not match host name"))
