"""Google's own Python client, with every reply checked against the schemas in its discovery documents."""

import json
from datetime import datetime
from functools import cache, reduce

import httplib2
from googleapiclient import discovery, discovery_cache

PARENT = "projects/p/locations/l"

_TYPES = {"string": str, "boolean": bool, "integer": int, "number": int | float, "array": list, "object": dict}


@cache
def discovery_document(version):
    return json.loads(discovery_cache.get_static_doc("integrations", version))


def methods(resource):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from methods(inner)


def check(value, schema, schemas, where):
    schema = schemas[schema["$ref"]] if "$ref" in schema else schema
    assert isinstance(value, _TYPES.get(schema["type"], object)), f"{where} is {value!r}"
    assert value in schema.get("enum", [value]), f"{where} is {value!r}"
    if schema.get("format") == "google-datetime":
        assert datetime.fromisoformat(value).tzinfo, where
    for item in value if schema["type"] == "array" else ():
        check(item, schema["items"], schemas, f"{where}[]")
    for key, item in value.items() if schema["type"] == "object" else ():
        inner = schema.get("properties", {}).get(key) or schema.get("additionalProperties")
        assert inner, f"{where}.{key} is not in Google's schema"
        check(item, inner, schemas, f"{where}.{key}")


class Google:
    def __init__(self, server, version):
        self._document = discovery_document(version)
        options = {"client_options": {"api_endpoint": server.url}, "http": httplib2.Http(proxy_info=None)}
        self._client = discovery.build("integrations", version, static_discovery=True, **options)

    def __call__(self, method, **arguments):
        """`method` is an id without its `integrations.projects.locations.`."""
        *resources, name = f"projects.locations.{method}".split(".")
        request = getattr(reduce(lambda parent, child: getattr(parent, child)(), resources, self._client), name)(
            **arguments
        )
        request.headers["connection"] = "close"
        reply = request.execute()
        (described,) = (item for item in methods(self._document) if item["id"] == request.methodId)
        if described["response"]["$ref"] != "GoogleApiHttpBody":
            check(reply, described["response"], self._document["schemas"], method)
        return reply

    def close(self):
        self._client.close()
