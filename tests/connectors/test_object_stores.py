"""The certificates, retries and time-outs of S3's and Cloud Storage's clients, on a stand-in."""

import ssl

import pytest

from tests.services.certificates import Certificates, misnamed
from tests.support.files_cases import Files
from tests.support.sql_cases import failure
from tests.support.stubs import Service

UPLOADS = {"s3": "/shop/a", "gs": "/upload/storage/v1/b/shop/o"}

pytestmark = pytest.mark.parametrize("scheme", UPLOADS)


@pytest.fixture(autouse=True)
def no_metadata_server(monkeypatch):
    monkeypatch.setenv("GCSFS_NO_TELEMETRY", "1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


async def failed_upload(scheme, endpoint, timeout=60, **options):
    login = {"key": "k", "secret": "s"} if scheme == "s3" else {"token": "anon"}
    async with Files(f"{scheme}://shop", endpoint_url=endpoint, **login, **options) as files:
        return await failure(files("UploadObject", timeout, Bucket="shop", ObjectName="a", Content=""))


def uploads(service):
    return [call for call in service.calls if call.method in ("PUT", "POST")]


async def test_a_failed_upload_is_sent_once(scheme, service):
    service.on(UPLOADS[scheme], 503)
    assert ((await failed_upload(scheme, service.url)).code, len(uploads(service))) == (503, 1)


async def test_only_a_put_is_sent_again_when_the_connection_closes(scheme, service):
    def hang_up(call):
        raise ConnectionResetError

    service.on(UPLOADS[scheme], hang_up)
    assert (await failed_upload(scheme, service.url)).code == 503
    assert [call.method for call in uploads(service)] == (["PUT", "PUT"] if scheme == "s3" else ["POST"])


async def test_a_short_time_out_ends_the_wait_for_a_silent_server(scheme, service, monkeypatch):
    monkeypatch.setattr("s3fs.S3FileSystem.read_timeout", 0.01)  # The client's own default must play no part.
    service.hold(UPLOADS[scheme])
    error = await failed_upload(scheme, service.url, 2)
    assert (error.code, error.message) == (504, "the connection gave no answer within 2 s")


async def test_the_certificate_is_checked(scheme, tmp_path):
    certificates, context = Certificates(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates.server)
    with Service(tls=context) as service:
        service.on(UPLOADS[scheme], 400)
        refused = [await failed_upload(scheme, service.url)]
        if scheme == "s3":
            trusting = {"client_kwargs": {"verify": certificates.ca}}
            refused.append(await failed_upload(scheme, misnamed(service.url), **trusting))
            await failed_upload(scheme, service.url, **trusting)
        assert len(uploads(service)) == (scheme == "s3")
    assert {(error.code, "certificate verify failed" in error.message) for error in refused} == {(403, True)}
