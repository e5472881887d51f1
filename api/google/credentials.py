"""`authConfigs` and `certificates`. No reply holds a secret, and no error quotes one."""

from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Body, Depends, Query
from pydantic.alias_generators import to_camel

from api.google.listing import Listing, Row, UpdateMask, patched, text_fields
from api.google.names import Location, google_router
from api.service import UsesService
from api.wire import Json
from headrace.security.auth_profiles import Certificate, without_secrets
from headrace.store.vault import Item

router = google_router("Credentials")

Given = Annotated[dict[str, Any], Body(examples=[{"displayName": "shop"}])]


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


def _edited(body: Row, given: Row, mask: str) -> Row:
    return patched(body, {to_camel(key): value for key, value in given.items()}, mask)


@router.post("/authConfigs")
async def create_profile(service: UsesService, parent: Location, given: Given, certificate: CertificateInQuery) -> Json:
    return Json(_render_profile(parent, await service.profiles.create(given | certificate)))


@router.get("/authConfigs")
async def list_profiles(service: UsesService, parent: Location, listing: Listing) -> Json:
    rows = [_render_profile(parent, item) for item in await service.profiles.all()]
    return listing.reply("authConfigs", rows, text_fields("displayName", "credentialType", "state"))


@router.get("/authConfigs/{identifier}")
async def get_profile(service: UsesService, parent: Location, identifier: str) -> Json:
    """By id or by display name."""
    return Json(_render_profile(parent, await service.profiles.get(identifier)))


@router.patch("/authConfigs/{identifier}")
async def edit_profile(
    service: UsesService,
    parent: Location,
    identifier: str,
    given: Given,
    certificate: CertificateInQuery,
    mask: UpdateMask = "",
) -> Json:
    item = await service.profiles.edit(identifier, lambda body: _edited(body, given, mask) | certificate)
    return Json(_render_profile(parent, item))


@router.delete("/authConfigs/{identifier}")
async def delete_profile(service: UsesService, identifier: str) -> Json:
    await service.profiles.delete(identifier)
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
async def create_certificate(service: UsesService, parent: Location, given: Given) -> Json:
    return Json(_render_certificate(parent, await service.certificates.create(given)))


@router.get("/certificates")
async def list_certificates(service: UsesService, parent: Location, listing: Listing) -> Json:
    rows = [_render_certificate(parent, item) for item in await service.certificates.all()]
    return listing.reply("certificates", rows, text_fields("displayName", "certificateStatus"))


@router.get("/certificates/{identifier}")
async def get_certificate(service: UsesService, parent: Location, identifier: str) -> Json:
    return Json(_render_certificate(parent, await service.certificates.get(identifier)))


@router.patch("/certificates/{identifier}")
async def edit_certificate(
    service: UsesService, parent: Location, identifier: str, given: Given, mask: UpdateMask = ""
) -> Json:
    item = await service.certificates.edit(identifier, lambda body: _edited(body, given, mask))
    return Json(_render_certificate(parent, item))


@router.delete("/certificates/{identifier}")
async def delete_certificate(service: UsesService, identifier: str) -> Json:
    await service.certificates.delete(identifier)
    return Json({})
