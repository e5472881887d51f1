"""Auth profiles and certificates. No error quotes a secret. The items hold them, so what shows one leaves them out."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from itsdangerous import BadData
from pydantic.alias_generators import to_camel

from headrace.errors import InvalidError, NotFoundError
from headrace.security.auth_profiles import AuthProfile, Certificate, without_secrets
from headrace.security.keyring import Keyring
from headrace.settings import Settings
from headrace.store.vault import Item, Vault
from headrace.validation import checked

Row = dict[str, Any]
Kind = Literal["auth profile", "certificate"]


def _chosen_id(given: Row) -> str:
    """Some exports name a profile only by the UUID that it had at Google, so `name` may carry that."""
    with suppress(ValueError):
        return str(uuid.UUID(str(given.get("name")).rpartition("/")[2]))
    return str(uuid.uuid4())


def _keeping_secrets(old: Row, new: Row) -> Row:
    """A client that writes back what it read never saw the secrets. They stay, unless they would go elsewhere."""
    before, after = old.get("decryptedCredential", {}), new.get("decryptedCredential")
    if not isinstance(after, dict):
        return new
    kept = dict(after)
    for member, fields in after.items():
        earlier = before.get(member)
        if isinstance(fields, dict) and earlier and fields.get("tokenEndpoint") == earlier.get("tokenEndpoint"):
            shown = without_secrets(earlier)
            kept[member] = {key: value for key, value in earlier.items() if key not in shown} | fields
    return {**new, "decryptedCredential": kept}


def _keep_rotated_token(old: AuthProfile, new: AuthProfile) -> None:
    """A file still holds the refresh token that it first gave, which the service may have replaced since."""
    before, after = (item.decrypted_credential.oauth2_authorization_code for item in (old, new))
    if not (before and after and after.access_token) or before.token_endpoint != after.token_endpoint:
        return
    if before.spent_token and before.spent_token == after.access_token.refresh_digest:
        after.access_token, after.spent_token = before.access_token, before.spent_token
    elif after.access_token != before.access_token:
        after.spent_token = ""


def _with_fields(body: Row, given: Row) -> Row:
    """A field that is given as null is cleared."""
    changed = body | {to_camel(key): value for key, value in given.items()}
    return {key: value for key, value in changed.items() if value is not None}


@dataclass(frozen=True)
class CredentialStore:
    """The auth profiles, or the certificates."""

    vault: Vault
    kind: Kind

    async def all(self) -> list[Item]:
        return await self.vault.all(self.kind)

    async def get(self, id_or_name: str) -> Item:
        return await self.vault.get(self.kind, id_or_name)

    async def create(self, given: Row) -> Item:
        return await self.vault.add(self.kind, _chosen_id(given), *self._read(given))

    async def edit(self, id_or_name: str, edit: Callable[[Row], Row]) -> Item:
        return await self.vault.change(self.kind, id_or_name, lambda item: self._changed(item.body, edit(item.body)))

    async def put(self, name: str, given: Row) -> bool:
        """Set the fields that are given, or create it. Returns whether it is new."""
        with suppress(NotFoundError):
            await self.edit(name, lambda body: _with_fields(body, given))
            return False
        await self.create(given)
        return True

    async def preview(self, name: str, given: Row) -> tuple[Row | None, Row]:
        """What is stored, and what `put` would store."""
        with suppress(NotFoundError):
            old = (await self.get(name)).body
            return old, self._changed(old, _with_fields(old, given))[1]
        return None, self._read(given)[1]

    async def delete(self, id_or_name: str) -> None:
        await self.vault.remove(self.kind, id_or_name)

    def _changed(self, old: Row, given: Row) -> tuple[str, Row]:
        if self.kind == "certificate":
            return self._read(given)
        profile = checked(AuthProfile, _keeping_secrets(old, given))
        _keep_rotated_token(AuthProfile.model_validate(old), profile)
        return profile.display_name, profile.as_json()

    def _read(self, given: Row) -> tuple[str, Row]:
        found = checked(AuthProfile, given) if self.kind == "auth profile" else checked(Certificate, given)
        return found.display_name, found.as_json()


class OAuthProvider(Protocol):
    """The activities' code makes these calls."""

    def consent_url(self, profile: AuthProfile, redirect_uri: str, state: str) -> str: ...

    async def redeem_code(self, name: str, code: str, redirect_uri: str) -> None: ...


@dataclass(frozen=True)
class Consents:
    """A person consents, once, for a profile of type OAUTH2_AUTHORIZATION_CODE."""

    vault: Vault
    keyring: Keyring
    settings: Settings
    provider: OAuthProvider

    @property
    def redirect_uri(self) -> str:
        return f"{self.settings.link_url}/oauth/callback"

    async def ask(self, profile: str) -> str:
        """The address at which to consent."""
        item = await self.vault.get("auth profile", profile)
        state = self.keyring.signer("consent").dumps(item.id)
        return self.provider.consent_url(AuthProfile.model_validate(item.body), self.redirect_uri, state)

    async def receive(self, state: str, code: str, error: str) -> None:
        try:
            profile = self.keyring.signer("consent").loads(state, max_age=3600)
        except BadData:
            raise InvalidError("this request for consent is not ours, or is more than an hour old") from None
        if not code:
            raise InvalidError(f"no consent was given: {error}")
        await self.provider.redeem_code(profile, code, self.redirect_uri)
