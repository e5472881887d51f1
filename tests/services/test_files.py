"""The Files connector against real SFTP, FTP and S3 servers."""

import asyncio
import itertools
import os
import uuid

import paramiko
import pytest

from tests.services.certificates import misnamed
from tests.services.file_server import PASSWORD, USER
from tests.services.ftp import READER, FtpServer, WindowsFtpServer
from tests.services.openssh import OpenSsh
from tests.services.programs import family, frozen
from tests.services.s3 import SECRET, S3Server
from tests.services.sftp import SftpServer
from tests.services.vsftpd import Vsftpd
from tests.support.files_cases import Files, FilesCases, FolderCases, Place
from tests.support.sql_cases import failure
from tests.support.stubs import free_port


@pytest.fixture(scope="class")
def server(request):
    with request.cls.server_type() as started:
        yield started


async def refusal(url, **options):
    async with Files(url, **options) as files:
        return await failure(files.connector.test())


class ServedFolderCases(FolderCases):
    @pytest.fixture
    def root(self, server):
        (root := server.root / uuid.uuid4().hex).mkdir()
        root.chmod(0o777)  # The server may be another user.
        return root

    @pytest.fixture
    def place(self, server, root):
        return Place(f"{server.url}/{root.name}", server.options, lambda path: (root / path).read_bytes())

    async def test_a_time_is_exact_and_in_utc(self, files, root):
        await files.put("a")
        os.utime(root / "a", (0, 1709190489))
        assert (await files.page()).payload[0]["LastModified"] == "2024-02-29 07:08:09.0"

    async def test_links_are_followed(self, files, root):
        await files.put("b/real", "c/deep")
        (root / "b/alias").symlink_to("real")
        (root / "b/folder").symlink_to("../c")
        results = await files("DownloadObject", Bucket="b")
        assert {one["ObjectFilePath"]: one["Content"] for one in results}["alias"] == "b/real"
        assert await files.paths("b", "IsDirectory") == ["/b/folder"]


class WholeServerCases:
    async def test_a_url_without_a_path_has_the_whole_server(self, server):
        async with Files(server.url, **server.options) as files:
            await files.put("/home/me/a", "top")
            assert await files.paths("home") == ["/home/me"]
            assert await files.paths("Root", "Filename = 'top'") == ["/top"]
        assert (server.root / "home/me/a").read_text() == "/home/me/a"

    async def test_a_wrong_password(self, server):
        error = await refusal(server.url.replace(PASSWORD, "hunter2"), **server.options)
        assert (error.code, "hunter2" in error.message) == (401, False)


class ServerCases(ServedFolderCases):
    async def test_a_connection_is_reused_and_replaced_when_dropped(self, files, server):
        before = server.logins()
        await files.put("a", "b")
        assert (await failure(files("Download", RemoteFile="none"))).code == 404
        await files.put("c")
        assert server.logins() == before + 1
        server.stop()
        server.start()
        assert await files.paths() == ["/a", "/b", "/c"]
        server.stop()
        try:
            assert (await failure(files.paths())).code == 503
        finally:
            server.start()
        assert len(await files.paths()) == 3

    async def test_a_frozen_server_times_out(self, files, server):
        await files.put("a")
        with frozen(family(server.process)):
            assert (await failure(files("Upload", RemoteFile="late", Content="", timeout=0.5))).code == 504
        assert await files.paths() == ["/a"]

    async def test_a_wrong_root(self, server):
        assert (await refusal(server.url + "/none", **server.options)).code == 404


class TestSftpWithPasswords(WholeServerCases):
    server_type = SftpServer

    async def test_a_drop_box_may_take_a_file_at_once(self, server):
        async with Files(server.url, **server.options) as files:
            await files.put("box/a.taken")
        assert [path.name for path in (server.root / "box").iterdir()] == ["a.done"]


class TestOpenSsh(ServerCases):
    server_type = OpenSsh

    async def test_a_name_that_is_not_utf_8_is_named(self, files, root):
        (root / os.fsdecode(b"caf\xe9")).touch()
        assert r'the name "caf\xe9"' in (await failure(files.page())).message
        await files.put("fine")

    async def test_any_of_its_host_keys_can_be_the_known_one(self, server, tmp_path):
        login = {"private_key": server.options["private_key"]}
        for key in server.host_keys:
            public = key.export_public_key().decode()
            (tmp_path / "known").write_text(f"[127.0.0.1]:{server.port} {public}")
            for trust in ({"host_key": public}, {"host_key": "any"}, {"known_hosts": str(tmp_path / "known")}):
                async with Files(server.url, **login, **trust) as files:
                    assert (await files.connector.test()).startswith("an SFTP server")

    async def test_another_host_key_is_refused(self, server, tmp_path, monkeypatch):
        monkeypatch.setenv("HOME", str(tmp_path))
        login, wrong = {"private_key": server.options["private_key"]}, server.user_keys[0].export_public_key().decode()
        (tmp_path / "wrong").write_text(f"[127.0.0.1]:{server.port} {wrong}")
        before = server.logins()
        for trust in ({}, {"host_key": wrong}, {"host_key": "SHA256:other"}, {"known_hosts": str(tmp_path / "wrong")}):
            error = await refusal(server.url, **login, **trust)
            assert (error.code, server.options["host_key"] in error.message) == (403, True)
        assert server.logins() == before
        assert (await refusal(server.url, **login, host_key="nonsense")).code == 400

    async def test_a_known_hosts_file_with_hashes_and_markers(self, server, tmp_path):
        right, other = (key.export_public_key().decode() for key in (server.host_keys[0], server.user_keys[0]))
        name = paramiko.HostKeys.hash_host(f"[127.0.0.1]:{server.port}")
        text = f"# mine\n\n@cert-authority *.example.com {other}old ssh-rsa broken\n{name} {right}"
        (known := tmp_path / "known").write_text(text)
        options = {"private_key": server.options["private_key"], "known_hosts": str(known)}
        async with Files(server.url, **options) as files:
            assert (await files.connector.test()).startswith("an SFTP server")
        known.write_text(f"{text}@revoked * {right}")
        assert (await refusal(server.url, **options)).code == 403

    async def test_a_large_pool_keeps_within_its_limit_on_logins(self, place):
        async with Files(place.url, pool_size=30, **place.options) as files:
            await asyncio.gather(*(files.put(str(number)) for number in range(30)))
            assert len(await files.paths(page_size=99)) == 30

    async def test_private_keys(self, server):
        for key, form in itertools.product(server.user_keys, ("openssh", "pkcs8-pem")):
            text = key.export_private_key(form, passphrase="open", rounds=1, ignore_few_rounds=True).decode()
            options = server.options | {"private_key": text}
            async with Files(server.url, passphrase="open", **options) as files:
                assert (await files.connector.test()).startswith("an SFTP server")
        assert (await refusal(server.url, passphrase="shut", **options)).code == 401
        stranger = server.host_keys[0].export_private_key().decode()
        assert (await refusal(server.url, **server.options | {"private_key": stranger})).code == 401


class TestFtp(WholeServerCases, ServerCases):
    server_type = FtpServer

    async def test_a_reader_cannot_write(self, place):
        async with Files(place.url.replace(USER, READER), **place.options) as files:
            assert (await failure(files.put("a"))).code == 403


class TestFtpOnWindows(ServedFolderCases):
    server_type = WindowsFtpServer

    async def test_names_in_an_undeclared_charset_are_refused(self, files, place):
        await files.put("café", "tea")
        async with Files(place.url) as other:
            assert "name_charset" in (await failure(other.page())).message
            assert await other.paths("Root", "Filename LIKE 't%'") == ["/tea"]
        assert "(U+2713), which the charset windows-1252 lacks" in (await failure(files.put("✓"))).message


class TestVsftpd(ServerCases):
    """It has no MLSD, hides dot files, and wants transfers to resume the login's TLS session."""

    server_type = Vsftpd

    async def test_the_certificate_is_checked(self, server):
        before = server.logins()
        for error in (
            await refusal(server.url),
            await refusal(server.url, ca_file=server.certificates.wrong_ca),
            await refusal(misnamed(server.url), **server.options),
        ):
            assert (error.code, "certificate verify failed" in error.message) == (403, True)
        assert server.logins() == before

    async def test_a_ca_file_that_cannot_be_used_is_named(self, server):
        for error in (
            await refusal(server.url, ca_file="/no/such.pem"),
            await refusal(server.url.replace("ftps:", "ftp:"), **server.options),
        ):
            assert (error.code, "ca_file" in error.message) == (400, True)


class TestS3(FilesCases):
    server_type = S3Server

    @pytest.fixture
    def place(self, server):
        bucket = server.new_bucket()
        return Place(f"s3://{bucket}/prefix", server.options, lambda path: server.read(bucket, f"prefix/{path}"))

    @pytest.mark.parametrize("url", ["s3://", "s3://{}"])
    async def test_a_bucket_can_be_a_real_one(self, server, url):
        bucket = server.new_bucket()
        async with Files(url.format(bucket), **server.options) as files:
            assert await files.paths("Objects", f"Bucket = '{bucket}'") == []
            await files("UploadObject", Bucket=bucket, ObjectName="a/b", Content="<b/>", ContentType="text/xml")
            assert await files.paths("Objects", f"Bucket = '{bucket}'") == ["a/b"]
            assert (await files("DownloadObject", Bucket=bucket, ObjectFilePath="a/b"))[0]["Content"] == "<b/>"
            assert (await files.connector.test()).startswith("S3")
        assert server.client.head_object(Bucket=bucket, Key="a/b")["ContentType"] == "text/xml"

    async def test_a_drained_folder_is_empty(self, files):
        assert (await files.connector.test()).endswith("0 entries in its root")
        assert await files.paths() == await files.paths("in") == await files.paths("Objects", "Bucket = 'in'") == []

    async def test_refusals(self, server):
        assert (await refusal("s3://no-such-bucket/prefix", **server.options)).code == 404
        error = await refusal(server.url, **server.options | {"secret": "hunter2"})
        assert (error.code, "hunter2" in error.message) == (401, False)
        assert (await refusal("s3://no-such-bucket", **server.options)).code == 404
        error = await refusal(server.url, **server.options | {"endpoint_url": f"http://127.0.0.1:{free_port()}"})
        assert (error.code, SECRET in error.message) == (503, False)
