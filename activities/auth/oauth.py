"""The three OAuth 2 grants. Token requests go through our own client, so that the address guard holds for them."""

import asyncio
import base64
import re
import time
from collections.abc import Coroutine
from datetime import UTC, datetime, timedelta
from ssl import SSLContext
from typing import Any
from urllib.parse import quote_plus, urlencode

from yarl import URL

from activities.auth.tokens import Token
from activities.http.client import Http
from activities.http.messages import Request, UnreadableReplyError
from headrace.errors import ConflictError, HeadraceError, InvalidError, TaskError
from headrace.expressions.parameter_maps import entries
from headrace.expressions.values import to_number, to_text
from headrace.security.auth_profiles import AccessToken, AuthProfile, OAuth2
from headrace.store.vault import Body, Item, Vault

_LONGEST_LIFE = 365 * 86400
_TIMEOUT_SECONDS = 60
# A worker marks the stored profile while it renews the token. The mark of one that crashed runs out.
_RENEWING_SECONDS = _TIMEOUT_SECONDS + 15
_LOOK_AGAIN_SECONDS = 0.2


async def fetch_token(http: Http, vault: Vault, item: Item, request: Request, refused: Token | None) -> Token:
    credential = AuthProfile.model_validate(item.body).decrypted_credential
    if client := credential.oauth2_client_credentials:
        grant = {"grant_type": "client_credentials", "scope": client.scope}
    elif client := credential.oauth2_resource_owner_credentials:
        grant = {
            "grant_type": "password",
            "username": client.username,
            "password": client.password,
            "scope": client.scope,
        }
    else:
        return await _consented_token(http, vault, item.id, refused, request.client_certificate)
    return _as_token(await _ask(http, item.name, client, grant, request.client_certificate))


def consent_url(profile: AuthProfile, redirect_uri: str, state: str) -> str:
    client = _with_consent(profile)
    query = {"response_type": "code", "client_id": client.client_id, "redirect_uri": redirect_uri, "state": state}
    scope = {"scope": client.scope} if client.scope else {}
    try:
        return str(URL(client.auth_endpoint).extend_query(query | scope | dict(entries(client.auth_params))))
    except ValueError:
        raise InvalidError(f"the authEndpoint or authParams of {profile.display_name} are not valid") from None


async def redeem_code(
    http: Http, vault: Vault, item: Item, code: str, redirect_uri: str, tls: SSLContext | None
) -> Token:
    grant = {"grant_type": "authorization_code", "code": code, "redirect_uri": redirect_uri}
    return await _ask_and_keep(http, vault, item, grant, tls)


async def _consented_token(
    http: Http, vault: Vault, profile_id: str, refused: Token | None, tls: SSLContext | None
) -> Token:
    """These tokens are kept in the profile, since a refresh token may be good only once and workers must share it."""
    while True:
        item = await vault.get("auth profile", profile_id)
        client = _with_consent(AuthProfile.model_validate(item.body))
        held = client.access_token or AccessToken()
        if held.access_token and (token := _as_token(held)).is_fresh and token != refused:
            return token
        if held.refresh_token:
            grant = {"grant_type": "refresh_token", "refresh_token": held.refresh_token}
        elif client.auth_code:
            grant = {"grant_type": "authorization_code", "code": client.auth_code}
        else:
            raise TaskError(f"the auth profile {item.name} needs consent; run `headrace profiles authorize`", 401)
        if client.renewing_until < time.time() and (
            renewed := await _to_its_end(_renew(http, vault, item, grant, tls))
        ):
            return renewed
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)


async def _renew(http: Http, vault: Vault, item: Item, grant: dict[str, str], tls: SSLContext | None) -> Token | None:
    """None when another worker came first."""

    def mark(current: Item) -> tuple[str, Body]:
        if current.body != item.body:
            raise ConflictError("the profile has changed")
        return _edited(current, renewing_until=time.time() + _RENEWING_SECONDS)

    try:
        await vault.change("auth profile", item.id, mark)
    except ConflictError:
        return None
    try:
        return await _ask_and_keep(http, vault, item, grant, tls)
    except HeadraceError:
        await vault.change("auth profile", item.id, lambda current: _edited(current, renewing_until=0))
        raise


async def _to_its_end(work: Coroutine[Any, Any, Token | None]) -> Token | None:
    """A cancel waits, since the old refresh token is spent and only the reply holds the new one."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.shield(asyncio.gather(task, return_exceptions=True))
        raise


def _with_consent(profile: AuthProfile) -> OAuth2:
    if (client := profile.decrypted_credential.oauth2_authorization_code) is None:
        raise InvalidError(f"{profile.display_name} is not of type OAUTH2_AUTHORIZATION_CODE")
    return client


def _edited(item: Item, **changes: Any) -> tuple[str, Body]:
    profile = AuthProfile.model_validate(item.body)
    profile.decrypted_credential.oauth2_authorization_code = _with_consent(profile).model_copy(update=changes)
    return item.name, profile.as_json()


async def _ask_and_keep(http: Http, vault: Vault, item: Item, grant: dict[str, str], tls: SSLContext | None) -> Token:
    client = _with_consent(AuthProfile.model_validate(item.body))
    issued = await _ask(http, item.name, client, grant, tls)
    issued.refresh_token = issued.refresh_token or grant.get("refresh_token", "")
    spent = client.spent_token or (client.access_token or AccessToken()).refresh_digest
    changes = {"access_token": issued, "auth_code": "", "renewing_until": 0, "spent_token": spent}
    await vault.change("auth profile", item.id, lambda current: _edited(current, **changes))
    return _as_token(issued)


async def _ask(http: Http, name: str, client: OAuth2, grant: dict[str, str], tls: SSLContext | None) -> AccessToken:
    headers = [("Accept", "application/json"), ("Content-Type", "application/x-www-form-urlencoded")]
    identity = {"client_id": client.client_id, "client_secret": client.client_secret}
    if client.request_type == "ENCODED_HEADER":
        pair = ":".join(map(quote_plus, identity.values()))
        headers, identity = [*headers, ("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")], {}
    form = [(key, value) for key, value in (grant | identity | dict(entries(client.token_params))).items() if value]
    query, body = (form, b"") if client.request_type == "QUERY_PARAMETERS" else ([], urlencode(form).encode())
    # No redirect, since the secret would follow it.
    reply = await http.send(
        Request(
            "POST",
            client.token_endpoint,
            query,
            headers,
            body,
            _TIMEOUT_SECONDS,
            follow_redirects=False,
            client_certificate=tls,
        )
    )
    try:
        answer = reply.json_object()
    except UnreadableReplyError as error:
        if reply.status < 300:
            raise TaskError(f"the auth profile {name} got no token: {error}", error.code) from None
        answer = {}
    if reply.status >= 300 or not answer.get("access_token"):
        # Only the standard error code is passed on. The rest of the reply may repeat what we sent.
        code = to_text(answer.get("error", ""))
        reason = f" ({code})" if re.fullmatch(r"[a-z_]{1,40}", code) else ""
        message = f"the auth profile {name} got no token: {reply.request} answered {reply.status_line}{reason}"
        raise TaskError(message, reply.status if reply.status >= 429 else 401)
    seconds = to_number(answer.get("expires_in"))
    return AccessToken(
        access_token=to_text(answer["access_token"]),
        access_token_expire_time=(
            datetime.now(UTC) + timedelta(seconds=seconds)
            if seconds is not None and 0 <= seconds < _LONGEST_LIFE
            else None
        ),
        refresh_token=to_text(answer.get("refresh_token") or ""),
    )


def _as_token(issued: AccessToken) -> Token:
    return Token(issued.access_token, expires=issued.access_token_expire_time)
