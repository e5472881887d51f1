"""The HTTP status for each error of a database."""

import re

from sqlalchemy import exc

from activities.connectors.tls import is_untrusted

# By SQLSTATE, or by its first two characters.
_POSTGRESQL = {
    401: ("28",),
    403: ("42501", "25006"),
    404: ("42P01", "3D", "3F"),
    409: ("23505", "23503", "23P01", "42P07", "40", "55P03"),
    504: ("57014",),
    503: ("08", "53", "57", "58"),
    400: ("0A", "2", "42", "54", "P0"),
}
_MYSQL = {
    401: (1045, 1698),
    403: (1044, 1142, 1143, 1227, 1290, 1370, 1792),
    404: (1049, 1051, 1146, 1305),
    409: (1050, 1062, 1205, 1213, 1451, 1452),
    503: (0, 1040, 1053, 1203, 1927, 2002, 2003, 2006, 2013),
    504: (1317, 1969, 3024),
}
# SQLite's errors, and PostgreSQL's while connecting, are told apart only by their text.
_TEXTS = {
    401: "authentication failed|no password supplied|role .* does not exist",
    403: "readonly database|permission denied|pg_hba.conf",
    404: "no such table|database .* does not exist|unable to open database",
    409: "(UNIQUE|FOREIGN KEY) constraint|already exists",
    503: "database is locked|disk is full|disk I/O error",
}


def explain(error: Exception) -> tuple[str, int]:
    # SQLAlchemy's wrapper would add the statement and its values.
    cause = error.orig if isinstance(error, exc.StatementError) and error.orig else error
    reason = str(cause).strip() or type(cause).__name__
    if reason.startswith("Could not decode to UTF-8"):  # From SQLite, which stores whatever it is given.
        reason += "; store it again as UTF-8, or read its bytes with CAST(... AS BLOB)"
    return f"the database call failed: {reason}", _code(error, cause)


def _code(error: Exception, cause: BaseException) -> int:
    driver = type(cause).__module__.partition(".")[0]
    if is_untrusted(cause):
        return 403
    if type(cause).__module__.startswith(("google.cloud.bigquery", "google.api_core", "google.auth")):
        from activities.connectors.sql import bigquery

        return bigquery.status(cause) or (400 if isinstance(error, exc.StatementError) else 503)
    if driver in ("pymysql", "MySQLdb") and cause.args and isinstance(cause.args[0], int):
        return next((code for code, numbers in _MYSQL.items() if cause.args[0] in numbers), 400)
    if state := getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None):
        return next((code for code, states in _POSTGRESQL.items() if state.startswith(states)), 500)
    for code, text in _TEXTS.items():
        if re.search(text, str(cause)):
            return code
    if driver == "sqlite3":
        return 400
    if isinstance(error, (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, OSError)):
        return 503
    if isinstance(error, exc.IntegrityError):
        return 409
    return 400 if isinstance(error, (exc.StatementError, ValueError, TypeError, OverflowError)) else 500
