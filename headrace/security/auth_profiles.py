"""Auth profiles and client certificates, in the shape of Google's `authConfigs` and `certificates`."""

import hashlib
from typing import Annotated, Any, ClassVar, Literal, Self

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from headrace.errors import InvalidError, UnsupportedError

# What a reply may show of a credential. Anything not named here counts as a secret.
_SHOWN = {
    *("credentialType", "username", "type", "jwtHeader", "clientId", "tokenEndpoint", "authEndpoint", "scope"),
    *("requestType", "serviceAccount", "serviceAccountEmail", "audience"),
}
_MEMBERS = {
    "AUTH_TOKEN": "auth_token",
    "USERNAME_AND_PASSWORD": "username_and_password",
    "JWT": "jwt",
    "OAUTH2_CLIENT_CREDENTIALS": "oauth2_client_credentials",
    "OAUTH2_RESOURCE_OWNER_CREDENTIALS": "oauth2_resource_owner_credentials",
    "OAUTH2_AUTHORIZATION_CODE": "oauth2_authorization_code",
    "SERVICE_ACCOUNT": "service_account_credentials",
    "OIDC_TOKEN": "oidc_token",
}

Required = Annotated[str, Field(min_length=1)]
DisplayName = Annotated[str, Field(min_length=1, max_length=256)]


class Part(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class AuthToken(Part):
    type: str = "Bearer"
    token: Required


class UsernameAndPassword(Part):
    username: str = ""
    password: str = ""


class Jwt(Part):
    google_only: ClassVar = ("jwt",)

    jwt_header: str = '{"alg":"HS256","typ":"JWT"}'
    jwt_payload: Required
    secret: Required


class AccessToken(Part):
    google_only: ClassVar = ("refreshTokenExpireTime", "tokenType")

    access_token: str = ""
    access_token_expire_time: AwareDatetime | None = None
    refresh_token: str = ""

    @property
    def refresh_digest(self) -> str:
        return hashlib.sha256(self.refresh_token.encode()).hexdigest() if self.refresh_token else ""


class OAuth2(Part):
    """All three grants. Each uses the fields that it needs."""

    google_only: ClassVar = ("applyReauthPolicy",)

    client_id: str = ""
    client_secret: str = ""
    token_endpoint: Required
    scope: str = ""
    token_params: dict[str, Any] = {}
    request_type: Literal["REQUEST_TYPE_UNSPECIFIED", "REQUEST_BODY", "QUERY_PARAMETERS", "ENCODED_HEADER"] = (
        "REQUEST_BODY"
    )
    username: str = ""
    password: str = ""
    auth_endpoint: str = ""
    auth_params: dict[str, Any] = {}
    auth_code: str = ""
    access_token: AccessToken | None = None
    renewing_until: SkipJsonSchema[float] = 0  # Set by the worker that is spending the refresh token.
    spent_token: SkipJsonSchema[str] = ""  # A digest of the refresh token that was given, once it has been used.

    @property
    def held(self) -> AccessToken:
        return self.access_token or AccessToken()

    @property
    def needs_consent(self) -> bool:
        return not (self.held.refresh_token or self.auth_code)


class ServiceAccount(Part):
    service_account: str = ""
    scope: str = "https://www.googleapis.com/auth/cloud-platform"


class OidcToken(Part):
    google_only: ClassVar = ("token", "tokenExpireTime")

    service_account_email: str = ""
    audience: str = ""


class Credential(Part):
    credential_type: str = ""
    auth_token: AuthToken | None = None
    username_and_password: UsernameAndPassword | None = None
    jwt: Jwt | None = None
    oauth2_client_credentials: OAuth2 | None = None
    oauth2_resource_owner_credentials: OAuth2 | None = None
    oauth2_authorization_code: OAuth2 | None = None
    service_account_credentials: ServiceAccount | None = None
    oidc_token: OidcToken | None = None

    @model_validator(mode="after")
    def _check_type(self) -> Self:
        given = [kind for kind, member in _MEMBERS.items() if getattr(self, member)]
        if self.credential_type in ("", "CREDENTIAL_TYPE_UNSPECIFIED"):
            self.credential_type = given[0] if given else "CLIENT_CERTIFICATE_ONLY"
        if self.credential_type not in (*_MEMBERS, "CLIENT_CERTIFICATE_ONLY"):
            raise UnsupportedError(f"credentialType should be CLIENT_CERTIFICATE_ONLY or one of {', '.join(_MEMBERS)}")
        if given != [kind for kind in _MEMBERS if kind == self.credential_type]:
            member = to_camel(_MEMBERS.get(self.credential_type, "no_member"))
            raise InvalidError(f"a credential of type {self.credential_type} takes {member} and nothing else")
        return self


class ClientCertificate(Part):
    ssl_certificate: Required
    encrypted_private_key: Required
    passphrase: str = ""

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        try:
            password = self.passphrase.encode() if "ENCRYPTED" in self.encrypted_private_key else None
            key = load_pem_private_key(self.encrypted_private_key.encode(), password)
            matches = key.public_key() == self.parsed().public_key()
        except (ValueError, TypeError):
            raise InvalidError("the certificate or its key is no PEM text, or the passphrase is wrong") from None
        if not matches:
            raise InvalidError("the private key does not belong to the certificate")
        return self

    def parsed(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.ssl_certificate.encode())


class Certificate(Part):
    google_only: ClassVar = (
        "name",
        "certificateStatus",
        "credentialId",
        "requestorId",
        "validEndTime",
        "validStartTime",
    )

    display_name: DisplayName
    description: str = ""
    raw_certificate: ClientCertificate


class AuthProfile(Part):
    google_only: ClassVar = (
        *("name", "credentialType", "encryptedCredential", "state", "reason", "validTime"),
        *("createTime", "updateTime", "creatorEmail", "lastModifierEmail"),
    )

    display_name: DisplayName
    description: str = ""
    visibility: Literal["AUTH_CONFIG_VISIBILITY_UNSPECIFIED", "PRIVATE", "CLIENT_VISIBLE"] = (
        "AUTH_CONFIG_VISIBILITY_UNSPECIFIED"
    )
    expiry_notification_duration: list[str] = []
    override_valid_time: AwareDatetime | None = None
    decrypted_credential: Credential = Field(default_factory=Credential)
    certificate_id: str = ""
    client_certificate: ClientCertificate | None = None

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        has_certificate = self.certificate_id or self.client_certificate
        if self.decrypted_credential.credential_type == "CLIENT_CERTIFICATE_ONLY" and not has_certificate:
            raise InvalidError("an auth profile needs a decryptedCredential or a client certificate")
        return self


def without_secrets(credential: dict[str, Any]) -> dict[str, Any]:
    members = set(map(to_camel, _MEMBERS.values()))
    return {
        key: without_secrets(value) if key in members else value
        for key, value in credential.items()
        if key in members or key in _SHOWN
    }
