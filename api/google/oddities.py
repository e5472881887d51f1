"""The other spellings that Google's clients use, and the methods that Headrace does not offer."""

import re
from urllib.parse import parse_qsl, urlencode

from pydantic.alias_generators import to_camel
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Receive, Scope

from headrace.errors import HeadraceError

_RESOURCES_NOT_OFFERED = {
    *("appsScriptProjects", "callback", "clientmetadata", "clients", "cloudFunctions", "connections"),
    *("connectorPlatformRegions", "sfdcInstances", "templates"),
}
_VERBS_NOT_OFFERED = {
    *("generateIntegration", "generateIntegrationBranch", "generateIntegrationDocument", "generateJavascript"),
    *("recommendTasks", "search", "takeoverEditLock", "troubleshoot"),
}
_STANDARD_METHODS = {"POST": "create", "PATCH": "patch", "DELETE": "delete"}
_PRODUCT = re.compile(r"^(/v1/projects/[^/]+/locations/[^/]+)/products/[^/]+")


async def straighten(scope: Scope, receive: Receive) -> None:
    """Rewrite a request to Google's API into the one form that our routes have."""
    if not scope["path"].startswith(("/v1/", "/v2/")):
        return
    written = scope["path"]
    scope["path"] = _PRODUCT.sub(r"\1", written).replace("/:", ":")
    if scope["method"] == "POST" and Headers(scope=scope).get("x-http-method-override") == "GET":
        # How the Python client sends a GET that is too long for a URL.
        try:
            scope["method"], scope["query_string"] = "GET", await Request(scope, receive).body()
        except HTTPException as error:
            raise HeadraceError(error.detail, error.status_code) from None
    if b"_" in scope["query_string"]:
        pairs = parse_qsl(scope["query_string"].decode(errors="replace"), keep_blank_values=True)
        renamed = [(".".join(map(to_camel, key.split("."))) if "_" in key else key, value) for key, value in pairs]
        scope["query_string"] = urlencode(renamed).encode()
    if method := _not_offered(scope["method"], written):
        raise HeadraceError(f"Headrace does not offer {method}", 501)


def _not_offered(http_method: str, path: str) -> str:
    """The id that the method has in Google's discovery documents, unless it is one of ours."""
    head, _, last = path.rpartition("/")
    last, _, verb = last.partition(":")
    steps = [*head.split("/")[2:], last]
    resources = steps[::2]
    if verb not in _VERBS_NOT_OFFERED and _RESOURCES_NOT_OFFERED.isdisjoint(resources):
        return ""
    singleton = resources[-1] in ("clients", "clientmetadata", "connectionSchemaMetadata")
    if http_method == "GET" and singleton and not verb:
        return ".".join(["integrations", *resources[:-1], f"get{resources[-1][0].upper()}{resources[-1][1:]}"])
    return ".".join(
        ["integrations", *resources, verb or _STANDARD_METHODS.get(http_method, "list" if len(steps) % 2 else "get")]
    )
