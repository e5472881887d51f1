"""The three OAuth 2 grants. Token requests go through our own client, so that the address guard holds for them."""

import base64
import re
from datetime import UTC, datetime, timedelta
from ssl import SSLContext
from urllib.parse import quote_plus, urlencode

from yarl import URL

from activities.auth.tokens import Token
from activities.http.client import Http
from activities.http.messages import Request, UnreadableReplyError
from headrace.errors import InvalidError, TaskError
from headrace.expressions.parameter_maps import entries
from headrace.expressions.values import to_number, to_text
from headrace.security.auth_profiles import AccessToken, AuthProfile, OAuth2
from headrace.store.vault import Body, Item, Vault

_LONGEST_LIFE = 365 * 86400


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
        return await _consented_token(http, vault, item.id, refused)
    return _as_token(await _ask(http, item.name, client, grant, request.client_certificate))


def consent_url(profile: AuthProfile, redirect_uri: str, state: str) -> str:
    client = _with_consent(profile)
    query = {"response_type": "code", "client_id": client.client_id, "redirect_uri": redirect_uri, "state": state}
    scope = {"scope": client.scope} if client.scope else {}
    try:
        return str(URL(client.auth_endpoint).extend_query(query | scope | dict(entries(client.auth_params))))
    except ValueError:
        raise InvalidError(f"the authEndpoint or authParams of {profile.display_name} are not valid") from None


async def redeem_code(http: Http, vault: Vault, item: Item, code: str, redirect_uri: str) -> Token:
    grant = {"grant_type": "authorization_code", "code": code, "redirect_uri": redirect_uri}
    return await _ask_and_keep(http, vault, item, grant)


async def _consented_token(http: Http, vault: Vault, profile_id: str, refused: Token | None) -> Token:
    """These tokens are kept in the profile, since a refresh token may be good only once and workers must share it."""
    item = await vault.get("auth profile", profile_id)
    client = _with_consent(AuthProfile.model_validate(item.body))
    held = client.access_token or AccessToken()
    if held.access_token and (token := _as_token(held)).is_fresh and token != refused:
        return token
    if held.refresh_token:
        return await _ask_and_keep(
            http, vault, item, {"grant_type": "refresh_token", "refresh_token": held.refresh_token}
        )
    if client.auth_code:
        return await redeem_code(http, vault, item, client.auth_code, "")
    raise TaskError(f"the auth profile {item.name} needs consent; run `headrace profiles authorize`", 401)


def _with_consent(profile: AuthProfile) -> OAuth2:
    if (client := profile.decrypted_credential.oauth2_authorization_code) is None:
        raise InvalidError(f"{profile.display_name} is not of type OAUTH2_AUTHORIZATION_CODE")
    return client


async def _ask_and_keep(http: Http, vault: Vault, item: Item, grant: dict[str, str]) -> Token:
    issued = await _ask(http, item.name, _with_consent(AuthProfile.model_validate(item.body)), grant, None)
    issued.refresh_token = issued.refresh_token or grant.get("refresh_token", "")

    def keep(current: Item) -> tuple[str, Body]:
        profile = AuthProfile.model_validate(current.body)
        client = _with_consent(profile)
        client.access_token, client.auth_code = issued, ""
        return current.name, profile.as_json()

    await vault.change("auth profile", item.id, keep)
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
        Request("POST", client.token_endpoint, query, headers, body, 60, follow_redirects=False, client_certificate=tls)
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
