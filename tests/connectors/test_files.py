import os
import sys

import pytest

from tests.support.files_cases import Files, FolderCases, Place
from tests.support.sql_cases import failure

TEXT = "Crème brûlée;4 €\r\n"


class TestFolder(FolderCases):
    @pytest.fixture
    def root(self, tmp_path):
        (tmp_path / "root").mkdir()
        return tmp_path / "root"

    @pytest.fixture
    def place(self, root):
        return Place(f"file://{root}", {}, lambda path: (root / path).read_bytes())

    async def test_links_do_not_lead_out(self, files, root, tmp_path):
        outside = tmp_path / "root-beside"
        outside.mkdir()
        (outside / "secret").write_text("secret")
        await files.put("b/real")
        links = {"out": outside, "secret": outside / "secret", "loose": outside / "new", "circle": root / "b"}
        for name, target in {**links, "alias": root / "b/real"}.items():
            (root / "b" / name).symlink_to(target)
        for attempt in (
            files("Download", RemoteFile="b/out/secret"),
            files("Download", RemoteFile="b/secret"),
            files("Upload", RemoteFile="b/loose", Content="x"),
            files("Upload", RemoteFile="b/out/deep/new", Content="x"),
            files("MoveFile", RemoteFile="b/real", DestinationPath="b/out/"),
            files.page("b/out"),
        ):
            assert (await failure(attempt)).code == 403
        assert (await failure(files("Download", RemoteFile=str(outside / "secret")))).code == 404
        assert await files.paths("Objects", "Bucket = 'b'") == ["alias", "real"]
        assert [path.name for path in outside.iterdir()] == ["secret"]

    async def test_a_pipe_is_not_opened(self, files, root):
        os.mkfifo(root / "pipe")
        assert (await failure(files("Download", RemoteFile="pipe"))).code == 400

    async def test_a_name_that_is_not_unicode_fails_only_what_would_give_it(self, files, root):
        await files.put("b/fine")
        (root / "b" / os.fsdecode(b"caf\xe9")).touch()
        (root / "b/Icon\r").touch()
        for attempt in (files.page("b"), files("DownloadObject", Bucket="b")):
            assert (await failure(attempt)).message == r'the name "/b/caf\xe9" is in another charset; rename it'
        assert await files.paths("b", "Filename NOT LIKE 'caf%'") == ["/b/Icon\r", "/b/fine"]

    @pytest.mark.parametrize("charset", ["windows-1252", "utf-16", "UTF-16BE", "utf-8-sig", "cp1140"])
    async def test_text_is_in_the_charset_of_the_task_or_the_connection(self, files, root, charset):
        await files("Upload", RemoteFile="b/a", Content=TEXT, Charset=charset)
        assert (root / "b/a").read_bytes() == TEXT.encode(charset)
        async with Files(str(root), charset=charset) as other:
            assert (await other("DownloadObject", Bucket="b"))[0]["Content"] == TEXT
            await other.entity("CREATE", payload={"Filename": "c", "Content": TEXT, "Charset": "utf-8"})
        assert (root / "c").read_bytes() == TEXT.encode()

    @pytest.mark.parametrize(("charset", "payload"), [("utf-8", {}), ("utf-16-le", {"Charset": "utf-16-le"})])
    async def test_a_byte_order_mark_is_no_part_of_the_text(self, files, root, charset, payload):
        (root / "a").write_bytes(f"\ufeff{TEXT}".encode(charset))
        assert (await files("Download", RemoteFile="a", **payload))[1] == {"Content": TEXT}

    @pytest.mark.parametrize("charset", ["windows-1252", "utf-16"])
    async def test_an_undeclared_charset_is_refused(self, files, root, charset):
        (root / "a").write_bytes(TEXT.encode(charset))
        message = (await failure(files("Download", RemoteFile="a"))).message
        assert message.startswith('"/a" is not text in the charset UTF-8 (the byte 0x') and "set Charset" in message

    async def test_no_bytes_make_an_empty_file(self, files, root):
        await files("Upload", RemoteFile="a", ContentBytes="")
        assert (root / "a").read_bytes() == b""

    async def test_a_compressed_file_has_not_the_type_of_its_content(self, files):
        await files.put("b/a.csv.gz")
        assert (await files.entity("GET", "Objects", entity_id="b/a.csv.gz"))["ContentType"] == "application/gzip"

    @pytest.mark.parametrize(
        ("action", "payload", "message"),
        [
            ("Downlod", {}, "did you mean Download"),
            ("Download", {}, "needs RemoteFile"),
            ("Upload", {"RemoteFile": "a"}, "needs Content"),
            ("Upload", {"RemoteFile": "a", "HasBytes": True, "Content": "x"}, "ContentBytes"),
            ("Upload", {"RemoteFile": "a", "ContentBytes": "%"}, "not Base64"),
            ("Upload", {"RemoteFile": "a", "Content": "", "Overwrite": "yes"}, "true or false"),
            ("Upload", {"RemoteFile": "a", "Content": "4 €", "Charset": "latin-1"}, "charset latin-1 lacks"),
            ("Upload", {"RemoteFile": "a", "Content": "", "Charset": "base64"}, "base64 is not known"),
            ("Upload", {"RemoteFile": "a", "Content": "", "Encoding": "cp1252"}, 'give "cp1252" as Charset'),
            ("Upload", {"RemoteFile": "a", "Content": "", "Charst": "cp1252"}, "did you mean Charset"),
            ("DownloadObject", {"Bucket": "a", "ObjectFilePth": "b"}, "did you mean ObjectFilePath"),
            ("UploadObject", {"Bucket": "a/b", "ObjectName": "c", "Content": ""}, "name of a bucket"),
            ("UploadObject", {"Bucket": "a", "ObjectName": "/", "Content": ""}, "name of an object"),
            ("DownloadObject", {"Bucket": "a", "UpdatedEndDate": "soon"}, "must be a date"),
            ("DeleteObject", {"BucketName": "a", "ObjectName": "b", "Generation": "1"}, "not supported"),
        ],
    )
    async def test_a_wrong_payload(self, files, root, action, payload, message):
        error = await failure(files(action, **payload))
        assert (error.code, message in error.message) == (400, True)
        assert not list(root.iterdir())


@pytest.mark.parametrize(
    "url",
    [
        "http://user:hunter2@127.0.0.1",
        "sftp://user:hunter2",
        "sftp:/user:hunter2@127.0.0.1",
        "ftp://user:hunter2/x@127.0.0.1",
        "s3://user:hunter2@bucket",
    ],
)
async def test_a_wrong_url_is_not_shown(url):
    async with Files(url) as files:
        error = await failure(files.connector.test())
    assert (error.code, "hunter2" in error.message) == (400, False)


async def test_a_missing_root_or_unknown_option(tmp_path):
    async with Files(str(tmp_path / "typo")) as files:
        assert (await failure(files.put("a"))).code == 404
    async with Files(str(tmp_path), poolsize=1) as files:
        assert "did you mean pool_size" in (await failure(files.put("a"))).message


@pytest.mark.parametrize(
    ("url", "module", "extra"),
    [("s3://", "s3fs", "s3"), ("gs://", "gcsfs.core", "gcs"), ("sftp://user@127.0.0.1", "paramiko", "sftp")],
)
async def test_a_missing_driver_names_its_extra(monkeypatch, url, module, extra):
    monkeypatch.delitem(sys.modules, "activities.connectors.files.sftp", raising=False)
    monkeypatch.setitem(sys.modules, module, None)
    async with Files(url) as files:
        assert f"[{extra}]" in (await failure(files.connector.test())).message
