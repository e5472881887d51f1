"""`authConfigs` and `certificates`. No reply holds a secret, and no error quotes one."""

import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Body, Depends, Query
from pydantic.alias_generators import to_camel

from api.backend import UsesBackend
from api.google.listing import Listing, Row, UpdateMask, patched, text_fields
from api.google.names import Location, google_router
from api.wire import Json
from headrace.security.auth_profiles import AuthProfile, Certificate, without_secrets
from headrace.store.vault import Item
from headrace.validation import checked

router = google_router("Credentials")

Given = Annotated[dict[str, Any], Body(examples=[{"displayName": "shop"}])]


def chosen_id(given: Row) -> str:
    """Some exports name a profile only by the UUID that it had at Google, so `name` may carry that."""
    with suppress(ValueError):
        return str(uuid.UUID(str(given.get("name")).rpartition("/")[2]))
    return str(uuid.uuid4())


async def _certificate_in_query(
    certificate: Annotated[str, Query(alias="clientCertificate.sslCertificate")] = "",
    key: Annotated[str, Query(alias="clientCertificate.encryptedPrivateKey")] = "",
    passphrase: Annotated[str, Query(alias="clientCertificate.passphrase")] = "",
) -> Row:
    given = {"sslCertificate": certificate, "encryptedPrivateKey": key, "passphrase": passphrase}
    return {"clientCertificate": given} if certificate or key else {}


CertificateInQuery = Annotated[Row, Depends(_certificate_in_query)]


def _render_profile(parent: str, item: Item) -> Row:
    credential = item.body.get("decryptedCredential", {})
    return {
        **{key: value for key, value in item.body.items() if key != "clientCertificate"},
        "name": f"{parent}/authConfigs/{item.id}",
        "credentialType": credential.get("credentialType", "CLIENT_CERTIFICATE_ONLY"),
        "decryptedCredential": without_secrets(credential),
        "state": "VALID",
        "createTime": item.create_time,
        "updateTime": item.update_time,
    }


def _edited(item: Item, given: Row, mask: str) -> Row:
    return patched(item.body, {to_camel(key): value for key, value in given.items()}, mask)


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


@router.post("/authConfigs")
async def create_profile(backend: UsesBackend, parent: Location, given: Given, certificate: CertificateInQuery) -> Json:
    profile = checked(AuthProfile, given | certificate)
    item = await backend.vault.add("auth profile", chosen_id(given), profile.display_name, profile.as_json())
    return Json(_render_profile(parent, item))


@router.get("/authConfigs")
async def list_profiles(backend: UsesBackend, parent: Location, listing: Listing) -> Json:
    rows = [_render_profile(parent, item) for item in await backend.vault.all("auth profile")]
    return listing.reply("authConfigs", rows, text_fields("displayName", "credentialType", "state"))


@router.get("/authConfigs/{identifier}")
async def get_profile(backend: UsesBackend, parent: Location, identifier: str) -> Json:
    """By id or by display name."""
    return Json(_render_profile(parent, await backend.vault.get("auth profile", identifier)))


@router.patch("/authConfigs/{identifier}")
async def edit_profile(
    backend: UsesBackend,
    parent: Location,
    identifier: str,
    given: Given,
    certificate: CertificateInQuery,
    mask: UpdateMask = "",
) -> Json:
    def edit(item: Item) -> tuple[str, Row]:
        changed = _edited(item, given, mask) | certificate
        profile = checked(AuthProfile, _keeping_secrets(item.body, changed))
        return profile.display_name, profile.as_json()

    return Json(_render_profile(parent, await backend.vault.change("auth profile", identifier, edit)))


@router.delete("/authConfigs/{identifier}")
async def delete_profile(backend: UsesBackend, identifier: str) -> Json:
    await backend.vault.remove("auth profile", identifier)
    return Json({})


def _render_certificate(parent: str, item: Item) -> Row:
    parsed = Certificate.model_validate(item.body).raw_certificate.parsed()
    return {
        "name": f"{parent}/certificates/{item.id}",
        "displayName": item.name,
        "description": item.body.get("description", ""),
        "validStartTime": parsed.not_valid_before_utc,
        "validEndTime": parsed.not_valid_after_utc,
        "certificateStatus": "ACTIVE" if parsed.not_valid_after_utc > datetime.now(UTC) else "EXPIRED",
    }


@router.post("/certificates")
async def create_certificate(backend: UsesBackend, parent: Location, given: Given) -> Json:
    certificate = checked(Certificate, given)
    item = await backend.vault.add("certificate", chosen_id(given), certificate.display_name, certificate.as_json())
    return Json(_render_certificate(parent, item))


@router.get("/certificates")
async def list_certificates(backend: UsesBackend, parent: Location, listing: Listing) -> Json:
    rows = [_render_certificate(parent, item) for item in await backend.vault.all("certificate")]
    return listing.reply("certificates", rows, text_fields("displayName", "certificateStatus"))


@router.get("/certificates/{identifier}")
async def get_certificate(backend: UsesBackend, parent: Location, identifier: str) -> Json:
    return Json(_render_certificate(parent, await backend.vault.get("certificate", identifier)))


@router.patch("/certificates/{identifier}")
async def edit_certificate(
    backend: UsesBackend, parent: Location, identifier: str, given: Given, mask: UpdateMask = ""
) -> Json:
    def edit(item: Item) -> tuple[str, Row]:
        certificate = checked(Certificate, _edited(item, given, mask))
        return certificate.display_name, certificate.as_json()

    return Json(_render_certificate(parent, await backend.vault.change("certificate", identifier, edit)))


@router.delete("/certificates/{identifier}")
async def delete_certificate(backend: UsesBackend, identifier: str) -> Json:
    await backend.vault.remove("certificate", identifier)
    return Json({})
