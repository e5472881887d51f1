"""The HTTP status for each error of a back end."""

import errno
import ftplib

from activities.connectors.tls import is_untrusted
from headrace.errors import shorten

_BY_TYPE: dict[type | tuple[type, ...], int] = {
    FileNotFoundError: 404,
    PermissionError: 403,
    (FileExistsError, IsADirectoryError, NotADirectoryError): 409,
    TimeoutError: 504,
}
# By name, since the drivers may not be installed.
_BY_NAME = {
    "NoCredentialsError": 401,
    "PartialCredentialsError": 401,
    "DefaultCredentialsError": 401,
    "RefreshError": 401,
    "ParamValidationError": 400,
    "ConnectTimeoutError": 504,
    "ReadTimeoutError": 504,
}
_BAD_S3_CREDENTIALS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")


def explain(error: Exception) -> tuple[str, int]:
    if isinstance(error, UnicodeDecodeError):  # paramiko gives up the whole listing.
        name = shorten(error.object.decode(errors="backslashreplace"), 200)
        return f'the name "{name}" in this folder is not UTF-8; rename it, or ask for files by their paths', 400
    # The full text of an OSError would show where the root is.
    reason = getattr(error, "strerror", None) or str(error) or "the connection was closed"
    return f"the file operation failed: {reason} ({type(error).__name__})", _code(error)


def _code(error: Exception) -> int:
    if isinstance(error, ftplib.error_perm):
        # Files are looked up before they are used, so a 550 does not mean that one is missing.
        return {"530": 401, "550": 403, "553": 403, "552": 503}.get(str(error)[:3], 400)
    if is_untrusted(error):
        return 403
    reply = getattr(error.__cause__, "response", None)
    if isinstance(reply, dict) and reply.get("Error", {}).get("Code") in _BAD_S3_CREDENTIALS:
        return 401
    for kind, code in _BY_TYPE.items():
        if isinstance(error, kind):
            return code
    if (status := getattr(error, "code", None)) in (400, 401, 403, 404, 409):  # From gcsfs.
        return int(status)
    if isinstance(error, OSError) and str(error).startswith("Forbidden"):  # Also from gcsfs.
        return 403
    if isinstance(error, (ValueError, TypeError)) or getattr(error, "errno", None) in (
        errno.EINVAL,
        errno.ENAMETOOLONG,
    ):
        return 400
    if isinstance(error, (LookupError, AttributeError)):
        return 500
    return _BY_NAME.get(type(error).__name__, 503)
