"""The installation's secret keys. The first one encrypts and signs; the others still decrypt and verify."""

import hashlib
import hmac
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV
from itsdangerous import URLSafeTimedSerializer

from headrace.errors import HeadraceError
from headrace.settings import Settings

KEY_FILE = "secret.key"

_NONCE_BYTES = 12


class Keyring:
    def __init__(self, keys: list[str]) -> None:
        self._keys = keys
        self._ciphers = [AESGCMSIV(hmac.digest(key.encode(), b"encryption", "sha256")) for key in keys]

    def signer(self, purpose: str) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(self._keys[::-1], salt=purpose, signer_kwargs={"digest_method": hashlib.sha256})

    def encrypt(self, data: bytes) -> bytes:
        """The same data gives the same result, so that large values are still stored once. GCM-SIV allows that."""
        nonce = hmac.digest(self._keys[0].encode(), data, "sha256")[:_NONCE_BYTES]
        return nonce + self._ciphers[0].encrypt(nonce, data, None)

    def decrypt(self, sealed: bytes) -> bytes:
        for cipher in self._ciphers:
            with suppress(InvalidTag, ValueError):
                return cipher.decrypt(sealed[:_NONCE_BYTES], memoryview(sealed)[_NONCE_BYTES:], None)
        raise HeadraceError("this was encrypted with another key; add that key to HEADRACE_SECRET_KEY", 412)


def load_keyring(settings: Settings) -> Keyring:
    if settings.secret_key:
        return Keyring(settings.secret_key.get_secret_value().replace(",", " ").split())
    path = settings.data_dir / KEY_FILE
    if not path.exists():
        with suppress(FileExistsError):  # Another process on this folder was quicker.
            _write_with_new_key(path, [])
    return Keyring(path.read_text().split())


def add_key_to_file(settings: Settings) -> None:
    path = settings.data_dir / KEY_FILE
    _write_with_new_key(path, path.read_text().split())


def _write_with_new_key(path: Path, old: list[str]) -> None:
    """The file appears whole or not at all, and only its owner may read it."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, KEY_FILE)
        draft.touch(mode=0o600)
        draft.write_text("\n".join([secrets.token_urlsafe(32), *old]) + "\n")
        if old:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
