"""Our own routes for running a server: applying documents, keys, and consent for auth profiles."""

from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from itsdangerous import BadData
from pydantic import Field

from api.access import Role, allow, anyone
from api.backend import Backend, UsesBackend
from api.google.versions import Upload
from api.wire import Json, JsonRoute, Payload
from headrace.document.source import check_name
from headrace.errors import InvalidError
from headrace.security.auth_profiles import AuthProfile

router = APIRouter(tags=["Administration"], route_class=JsonRoute)


class Apply(Upload):
    config_parameters: dict[str, Any] | None = None


class NewKey(Payload):
    name: Annotated[str, Field(pattern=r"^[\w@.-]{1,100}$")]
    """Decisions are recorded under this name."""
    roles: Annotated[list[Role], Field(min_length=1)]


@router.put("/integrations/{name}")
async def apply(backend: UsesBackend, name: str, body: Apply) -> Json:
    """Upload and publish in one step, unless nothing has changed."""
    source = await body.read()
    compiled = await backend.publisher.compile(check_name(name), source, body.config_parameters)
    changed = await backend.publisher.apply(source, compiled)
    return Json({"changed": changed, "warnings": list(map(str, await backend.publisher.warnings(compiled)))})


@router.get("/executions/{execution_id}")
@allow(*Role)
async def get_record(backend: UsesBackend, execution_id: str) -> Json:
    """An execution in Headrace's own shape, with plain values, each attempt's error and the next retry's time."""
    return Json(await backend.log_of(execution_id))


@router.post("/keys", status_code=201)
async def issue_key(backend: UsesBackend, body: NewKey) -> Json:
    """The key is shown this once."""
    if body.name in ("admin", "local"):
        raise InvalidError(f"the name {body.name} is the server's own")
    return Json(
        {"name": body.name, "roles": body.roles, "key": await backend.access_keys.issue(body.name, body.roles)}, 201
    )


@router.get("/keys")
@allow(Role.ADMIN)
async def list_keys(backend: UsesBackend) -> Json:
    keys = await backend.access_keys.all()
    return Json({"keys": [{"name": key.name, "roles": key.roles, "createTime": key.create_time} for key in keys]})


@router.delete("/keys/{name}")
async def revoke_key(backend: UsesBackend, name: str) -> Json:
    await backend.access_keys.revoke(name)
    return Json({})


def _callback(backend: Backend) -> str:
    return f"{backend.settings.link_url}/oauth/callback"


@router.post("/oauth/consents/{profile}")
async def ask_for_consent(backend: UsesBackend, profile: str) -> Json:
    """The address at which a person consents, once, for a profile of type OAUTH2_AUTHORIZATION_CODE."""
    item = await backend.vault.get("auth profile", profile)
    state = backend.keyring.signer("consent").dumps(item.id)
    url = backend.outside.consent_url(AuthProfile.model_validate(item.body), _callback(backend), state)
    return Json({"url": url, "redirectUri": _callback(backend)})


@router.get("/oauth/callback", include_in_schema=False)
@anyone
async def receive_consent(backend: UsesBackend, state: str, code: str = "", error: str = "") -> PlainTextResponse:
    try:
        profile = backend.keyring.signer("consent").loads(state, max_age=3600)
    except BadData:
        raise InvalidError("this request for consent is not ours, or is more than an hour old") from None
    if not code:
        raise InvalidError(f"no consent was given: {error}")
    await backend.outside.redeem_code(profile, code, _callback(backend))
    return PlainTextResponse("The auth profile is ready. You can close this page.")
