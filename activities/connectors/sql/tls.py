"""The TLS settings of PostgreSQL and MySQL, whose drivers can take an authority and then check nothing."""

import ssl
from typing import Any

from sqlalchemy import URL

from activities.connectors.tls import check_exists, switch
from headrace.errors import InvalidError, suggest
from headrace.security.postgresql import verifying

# By PyMySQL's arguments. Its `ssl` and SQLAlchemy's URLs have other names for some.
_MYSQL_FILES = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key")
_MYSQL_SWITCHES = ("ssl_verify_cert", "ssl_verify_identity", "ssl_disabled")
_MYSQL_SETTINGS = (*_MYSQL_FILES, *_MYSQL_SWITCHES, "ssl_key_password", "ssl_cipher")
_MYSQL_SYNONYMS = {
    "ssl_check_hostname": "ssl_verify_identity",
    "ssl_verify_mode": "ssl_verify_cert",
    "ssl_password": "ssl_key_password",
}


def for_psycopg(url: URL, options: dict[str, Any]) -> dict[str, Any]:
    given = {**url.query, **options}
    if mode := verifying(given):
        check_exists("sslrootcert", given["sslrootcert"])
    return options | mode


def for_pymysql(url: URL, options: dict[str, Any]) -> tuple[URL, dict[str, Any]]:
    """One context stands for all settings, since in PyMySQL one way of giving them discards the others."""
    given = {name: value for name, value in {**url.query, **options}.items() if name.startswith("ssl")}
    rest = {name: value for name, value in options.items() if name not in given}
    url, settings = url.difference_update_query(given), _mysql_settings(given)
    if settings.pop("ssl_disabled", False):
        if any(settings.values()):
            raise InvalidError("the connection has ssl_disabled beside other TLS settings; remove one or the other")
        return url, rest | {"ssl_disabled": True}
    if not any(settings.values()):
        return url, rest
    asked = any(map(settings.get, ("ssl_ca", "ssl_capath", "ssl_verify_cert")))
    checks_chain = settings.get("ssl_verify_identity") or settings.get("ssl_verify_cert", asked)
    context = ssl.create_default_context(cafile=settings.get("ssl_ca"), capath=settings.get("ssl_capath"))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes for itself would fail.
    # Those certificates name no host either, which the option ssl_ca allows for.
    context.check_hostname = checks_chain and settings.get("ssl_verify_identity", not options.get("ssl_ca"))
    context.verify_mode = ssl.CERT_REQUIRED if checks_chain else ssl.CERT_NONE
    if "ssl_cert" in settings:
        context.load_cert_chain(settings["ssl_cert"], settings.get("ssl_key"), settings.get("ssl_key_password", ""))
    if "ssl_cipher" in settings:
        context.set_ciphers(settings["ssl_cipher"])
    return url, rest | {"ssl": context}


def _mysql_settings(given: dict[str, Any]) -> dict[str, Any]:
    nested = given.get("ssl") or {}
    if not isinstance(nested, dict):
        raise InvalidError("the connection's ssl is no switch; set ssl_ca or ssl_verify_identity")
    settings = {}
    for spelt, value in ({f"ssl_{name}": value for name, value in nested.items()} | given).items():
        name = _MYSQL_SYNONYMS.get(spelt, spelt)
        if name == "ssl" or value in (None, ""):
            continue
        if name not in _MYSQL_SETTINGS:
            raise InvalidError(f"the connection has the unknown setting {spelt}; {suggest(name, _MYSQL_SETTINGS)}")
        if name in _MYSQL_FILES:
            check_exists(name, value)
        settings[name] = switch(spelt, value) if name in _MYSQL_SWITCHES else value
    return settings
