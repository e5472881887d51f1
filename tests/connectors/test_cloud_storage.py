"""gcsfs against a stand-in for Cloud Storage, which keeps slashes in names as SeaweedFS does not."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as StandIn

from activities.connectors.files.buckets import CloudStorage
from headrace.errors import TaskError
from tests.support.files_cases import Files

NAMES = ["/lead", "a//b", "a/b", "lead"]


def described(name):
    return {"kind": "storage#object", "name": name, "size": str(len(name)), "updated": "2024-02-29T07:08:09.000Z"}


async def listing(request):
    found = [described(name) for name in NAMES if name.startswith(request.query.get("prefix", ""))]
    return web.json_response({"kind": "storage#objects", "items": found})


async def one(request):
    if (name := request.match_info["name"]) not in NAMES:
        raise web.HTTPNotFound
    return web.Response(text=name) if request.query.get("alt") == "media" else web.json_response(described(name))


@pytest.fixture
async def files(monkeypatch):
    monkeypatch.setenv("GCSFS_NO_TELEMETRY", "1")  # On a Google machine, it would ask the metadata server.
    application = web.Application()
    application.router.add_get("/storage/v1/b/shop/o", listing)
    application.router.add_get("/{download:(download/)?}storage/v1/b/shop/o/{name:.+}", one)
    async with (
        StandIn(application) as server,
        Files("gs://shop", token="anon", endpoint_url=f"http://127.0.0.1:{server.port}") as files,
    ):
        yield files


async def test_slashes_in_a_name_are_its_own(files):
    assert await files.paths("Objects", "Bucket = 'shop'") == NAMES
    results = await files("DownloadObject", Bucket="shop")
    assert [(result["ObjectFilePath"], result["Content"]) for result in results] == list(zip(NAMES, NAMES, strict=True))
    for name, content in {"a//b": "a//b", "/lead": "/lead", "/a/b": "a/b"}.items():
        assert (await files("DownloadObject", Bucket="shop", ObjectFilePath=name))[0]["Content"] == content


@pytest.mark.parametrize(("given", "token"), [(' {"type": "key"}', {"type": "key"}), ("key.json", "key.json")])
def test_the_text_of_a_key_is_no_bearer_token(monkeypatch, given, token):
    monkeypatch.setattr("gcsfs.core.GCSFileSystem.__init__", lambda self, **options: vars(self).update(given=options))
    assert CloudStorage("shop", {"token": given})._fs.given["token"] == token


async def test_a_503_is_left_to_the_failure_policy(monkeypatch, service):
    monkeypatch.setenv("GCSFS_NO_TELEMETRY", "1")
    service.on("/storage/v1/b/shop/o", 503)
    async with Files("gs://shop", token="anon", endpoint_url=service.url) as files:
        with pytest.raises(TaskError) as failed:
            await files("DownloadObject", Bucket="shop")
    assert (failed.value.code, len(service.to("/storage/v1/b/shop/o"))) == (503, 1)
