"""An OAuth 2 provider from Authlib's server side. It rotates refresh tokens, and ends a consent if one is reused."""

import secrets
import threading
from urllib.parse import parse_qsl

from authlib.oauth2.rfc6749 import AuthorizationServer, ClientMixin, OAuth2Request, grants
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc6750 import BearerTokenGenerator

from tests.support.stubs import Answer

# With characters that each encoding must carry.
CLIENT_ID, SECRET, USER, PASSWORD = "head race:1", "hush +&=%41:é", "zoë", "hush p&w"
_METHODS = ["client_secret_basic", "client_secret_post"]


class _Client(ClientMixin):
    def get_client_id(self):
        return CLIENT_ID

    def get_allowed_scope(self, scope):
        return scope

    def check_client_secret(self, client_secret):
        return client_secret == SECRET

    def _allows(self, *_):
        return True

    check_redirect_uri = check_endpoint_auth_method = check_response_type = check_grant_type = _allows


class _Consent:
    """What a code or a refresh token stands for."""

    def __init__(self, scope, redirect_uri=None):
        self.get_scope, self.get_redirect_uri = lambda: scope, lambda: redirect_uri

    def check_client(self, client):
        return True


class _ClientGrant(grants.ClientCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = _METHODS


class _PasswordGrant(grants.ResourceOwnerPasswordCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = _METHODS

    def authenticate_user(self, username, password):
        return USER if (username, password) == (USER, PASSWORD) else None


class _CodeGrant(grants.AuthorizationCodeGrant):
    def save_authorization_code(self, code, request):
        self.server.codes[code] = _Consent(request.scope, request.payload.redirect_uri)

    def query_authorization_code(self, code, client):
        return self.server.codes.get(code)

    def delete_authorization_code(self, authorization_code):
        del self.server.codes[self.request.form["code"]]

    def authenticate_user(self, authorization_code):
        return USER


class _RefreshGrant(grants.RefreshTokenGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = _METHODS

    @property
    def INCLUDE_NEW_REFRESH_TOKEN(self):
        return self.server.rotates

    def authenticate_refresh_token(self, refresh_token):
        self.server.presented.append(refresh_token)
        return self.server.refresh_tokens.get(refresh_token)

    def authenticate_user(self, refresh_token):
        return USER

    def revoke_old_credential(self, refresh_token):
        if self.server.rotates and not self.server.forgives:
            del self.server.refresh_tokens[self.request.form["refresh_token"]]

    def revoke_refresh_token_tokens(self, refresh_token, client):
        self.server.refresh_tokens.clear()
        self.server.access_tokens.clear()


class _Request(OAuth2Request):
    form = None

    def __init__(self, call):
        super().__init__(call.method, f"http://127.0.0.1{call.path}", headers=call.headers)
        self.form = dict(parse_qsl(call.body))
        self.payload = BasicOAuth2Payload(dict(parse_qsl(call.query)) | self.form)


class Provider(AuthorizationServer):
    """It answers at a Service's /consent and /token, and at /api with the scope of a token that it has issued."""

    def __init__(self, service):
        super().__init__()
        self.rotates = True
        self.forgives = False  # Whether a replaced refresh token still works.
        self.lifetime = 1  # So short that each call renews.
        self.codes, self.access_tokens, self.refresh_tokens, self.presented = {}, {}, {}, []
        self.client = {
            "clientId": CLIENT_ID,
            "clientSecret": SECRET,
            "scope": "read write",
            "authEndpoint": f"{service.url}/consent",
            "tokenEndpoint": f"{service.url}/token",
        }
        self._lock = threading.Lock()
        self.register_token_generator("default", BearerTokenGenerator(_token, _token, lambda *_: self.lifetime))
        for grant in (_ClientGrant, _PasswordGrant, _CodeGrant, _RefreshGrant):
            self.register_grant(grant)
        service.on("/consent", self._consent)
        service.on("/token", self.token)
        service.on("/api", self._api)

    def token(self, call):
        with self._lock:
            return self.create_token_response(call)

    def _consent(self, call):
        return self.create_authorization_response(call, USER, self.get_consent_grant(call, USER))

    def _api(self, call):
        token = call.headers["Authorization"].removeprefix("Bearer ")
        return Answer(200, self.access_tokens[token]) if token in self.access_tokens else Answer(401)

    def query_client(self, client_id):
        return _Client() if client_id == CLIENT_ID else None

    def save_token(self, token, request):
        self.access_tokens[token["access_token"]] = token.get("scope", "")
        if "refresh_token" in token:
            self.refresh_tokens[token["refresh_token"]] = _Consent(token.get("scope"))

    def create_oauth2_request(self, request):
        return request if isinstance(request, OAuth2Request) else _Request(request)

    def handle_response(self, status, body, headers):
        return Answer(status, body or "", dict(headers))

    def send_signal(self, name, *args, **kwargs):
        pass


def _token(**_):
    return f"hush-{secrets.token_hex(8)}"
