"""What the Files connector must do on every back end.

A test module subclasses `FilesCases`. Its `place` fixture gives a Place whose root is empty.
"""

import asyncio
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from activities.connectors.base import Call
from activities.connectors.files import FilesConnector
from headrace import limits
from headrace.security.connections import Connection
from tests.support.sql_cases import failure

BINARY = bytes(range(256)) * 1000
SUCCESS = {"Success": "true"}


@dataclass
class Place:
    url: str
    options: dict
    read: Callable[[str], bytes]  # Reads a file without the connector.


class Files:
    def __init__(self, url, **options):
        self.connector = FilesConnector(Connection(name="files", family="files", url=url, options=options))

    async def __aenter__(self):
        return self

    async def __aexit__(self, *error):
        await self.connector.aclose()

    async def __call__(self, action, timeout=60, **payload):
        call = Call("EXECUTE_ACTION", action=action, payload=payload, timeout=timeout)
        return (await self.connector.call(call)).payload

    async def put(self, *paths):
        for path in paths:
            await self("Upload", RemoteFile=path, Content=path)

    async def entity(self, operation, entity="Root", **fields):
        return (await self.connector.call(Call(f"{operation}_ENTITY", entity_type=entity, **fields))).payload

    async def page(self, entity="Root", **fields):
        return await self.connector.call(Call("LIST_ENTITIES", entity_type=entity, **fields))

    async def paths(self, entity="Root", filter_clause="", **fields):
        page = await self.page(entity, filter_clause=filter_clause, **fields)
        return [row.get("FilePath") or row["Name"] for row in page.payload]


class FilesCases:
    @pytest.fixture
    async def files(self, place):
        async with Files(place.url, **place.options) as files:
            yield files

    async def test_text_goes_up_and_down(self, files, place):
        assert await files("Upload", RemoteFile="/in/new/é.txt", Content="one\r\ntwo ✓") == [SUCCESS]
        assert place.read("in/new/é.txt") == "one\r\ntwo ✓".encode()
        assert await files("Download", RemoteFile="in/new/é.txt") == [SUCCESS, {"Content": "one\r\ntwo ✓"}]
        assert (await failure(files("Upload", RemoteFile="in/new/é.txt", Content="x"))).code == 409
        await files("Upload", RemoteFile="in/new/é.txt", Content="", Overwrite=True)
        assert await files("Download", RemoteFile="in/new/é.txt") == [SUCCESS, {"Content": ""}]
        assert (await files.connector.test()).endswith("with 1 entries in its root")

    async def test_bytes_go_up_and_down(self, files, place):
        encoded = b64encode(BINARY).decode()
        await files("UploadObject", Bucket="b", FolderPath="x/", ObjectName="y", ContentBytes=encoded, HasBytes=True)
        assert place.read("b/x/y") == BINARY
        (result,) = await files("DownloadObject", Bucket="b", ObjectFilePath="x/y", HasBytes=True)
        assert result == SUCCESS | {"Bucket": "b", "ObjectFilePath": "x/y", "ContentBytes": encoded}
        error = await failure(files("Download", RemoteFile="b/x/y"))
        assert (error.code, "HasBytes" in error.message) == (400, True)

    async def test_a_whole_bucket_is_downloaded(self, files):
        await files.put("b/1", "b/deep/2", "bb/3")
        results = await files("DownloadObject", Bucket="b", UpdatedStartDate="2020-01-01T00:00:00Z")
        assert [(one["ObjectFilePath"], one["Content"]) for one in results] == [("1", "b/1"), ("deep/2", "b/deep/2")]
        assert await files("DownloadObject", Bucket="b", UpdatedEndDate="2020-01-01") == []

    async def test_objects_are_copied_moved_and_deleted(self, files, place):
        await files.put("a/one", "b/two")
        await files("CopyObject", BucketSource="a", ObjectSource="one", BucketDestination="b")
        await files("MoveObject", BucketSource="a", ObjectSource="one", BucketDestination="a")
        await files("MoveObject", BucketSource="a", ObjectSource="one", BucketDestination="b", ObjectDestination="two")
        assert place.read("b/one") == place.read("b/two") == b"a/one"
        assert (await failure(files("DownloadObject", Bucket="a", ObjectFilePath="one"))).code == 404
        assert await files("DeleteObject", BucketName="b", ObjectName="one") == [SUCCESS]
        assert (await failure(files("DeleteObject", BucketName="b", ObjectName="one"))).code == 404
        assert await files.paths("Objects", "Bucket = 'b'") == ["two"]

    async def test_files_are_moved_renamed_and_deleted(self, files, place):
        await files.put("in/a", "in/b", "in/c", "done/z")
        await files("MoveFile", RemoteFile="/in/a", DestinationPath="/done")
        await files("RenameFile", RemoteFile="/done/a", NewFileName="first")
        assert place.read("done/first") == b"in/a"
        assert (await failure(files("RenameFile", RemoteFile="/in/b", NewFileName="c"))).code == 409
        (row,) = await files.entity("UPDATE", "in", entity_id="/in/b", payload={"Filename": "d"})
        assert row["FilePath"] == "/in/d"
        assert (await failure(files.entity("DELETE", "in"))).code == 400
        assert (await failure(files.entity("DELETE", entity_id="/in"))).code == 409
        await files.entity("DELETE", "in", filter_clause="Filename = 'c'")
        await files.entity("DELETE", entity_id="/done/z")
        assert await files.paths("in") + await files.paths("done") == ["/in/d", "/done/first"]

    async def test_folders_are_listed(self, files):
        await files.put("top.txt", "pub/a.csv", "pub/long.csv", "pub/c.txt", "pub/my_sub/d.csv")
        assert await files.paths() == ["/pub", "/top.txt"]
        assert await files.paths("pub", "IsDirectory = true") == ["/pub/my_sub"]
        assert await files.paths("Root", "Filepath LIKE '/pub/%.csv'") == ["/pub/a.csv", "/pub/long.csv"]
        assert await files.paths("Root", "FilePath LIKE '/pub/my_sub/%'") == ["/pub/my_sub/d.csv"]
        assert await files.paths("Root", "FilePath LIKE '/none/%'") == []
        assert await files.paths("pub", "FileSize > 9 AND LastModified > '2020-01-01'") == ["/pub/long.csv"]
        first = await files.page("pub", page_size=3, sort_by=["Filename DESC"])
        assert await files.paths("pub", sort_by=["Filename DESC"], page_token=first.next_page_token) == ["/pub/a.csv"]
        row = await files.entity("GET", entity_id="/pub/a.csv")
        assert (row["Filename"], row["FileSize"], row["IsDirectory"]) == ("a.csv", 9, False)
        assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+", row["LastModified"])
        assert (await failure(files.entity("GET", "pub", entity_id="/top.txt"))).code == 404

    async def test_objects_are_listed(self, files):
        await files.put("b/a.csv", "b/x/long-name.txt", "other/c")
        assert await files.paths("Buckets") == ["b", "other"]
        assert await files.paths("Objects", "Bucket = 'b'", sort_by=["Size DESC"]) == ["x/long-name.txt", "a.csv"]
        assert await files.paths("Objects", "Bucket = 'b' AND Name LIKE 'x/%'") == ["x/long-name.txt"]
        assert await files.paths("Objects", "Bucket = 'b' and Name = 'none'") == []
        (row,) = (await files.page("Objects", filter_clause="Bucket = 'b' and Name = 'a.csv'")).payload
        assert (row["Id"], row["Bucket"], row["Size"], row["ContentType"]) == ("b/a.csv", "b", "7", "text/csv")
        assert await files.entity("GET", "Objects", entity_id=row["Id"]) == row
        assert (await failure(files.page("Objects"))).code == 400

    async def test_no_path_leaves_the_root(self, files):
        await files.put("b/a")
        for path in ("../x", "/b/../../x", "..\\x"):
            for attempt in (
                files("Download", RemoteFile=path),
                files("Upload", RemoteFile=path, Content=""),
                files("MoveFile", RemoteFile="b/a", DestinationPath=path),
                files("RenameFile", RemoteFile="b/a", NewFileName=path),
                files("UploadObject", Bucket="b", FolderPath=path, ObjectName="x", Content=""),
                files("DownloadObject", Bucket=path, ObjectFilePath="x"),
                files.page(path),
                files.page(filter_clause=f"FilePath LIKE '{path}/%'"),
                files.entity("DELETE", entity_id=path),
            ):
                assert (await failure(attempt)).code == 403
        assert (await failure(files("Download", RemoteFile="b/a\r\nDELE b/a"))).code == 400
        assert (await failure(files.entity("DELETE", entity_id="/"))).code == 404

    async def test_special_characters_are_literal(self, files, place):
        await files.put("b/a1", "b/a[1]", "b/what? #1 50%.txt")
        assert (await failure(files("Download", RemoteFile="b/*"))).code == 404
        assert (await failure(files("DeleteObject", BucketName="b", ObjectName="a*"))).code == 404
        await files("CopyObject", BucketSource="b", ObjectSource="a[1]", BucketDestination="c", ObjectDestination="*")
        await files("RenameFile", RemoteFile="b/a[1]", NewFileName="a?")
        await files("DeleteObject", BucketName="b", ObjectName="a?")
        assert place.read("c/*") == b"b/a[1]"
        assert await files.paths("b") == ["/b/a1", "/b/what? #1 50%.txt"]

    async def test_odd_names_are_listed_and_read(self, files, place):
        names = [" lead", "two  spaces ", ".hidden", "-l", "50%20off", "a+b&c=d;e", "[x]*?#", "a -> b", "Größe", "'q'"]
        for folder in ("b/[a] b*", "b/50% #1?"):
            await files.put(*(paths := sorted(f"/{folder}/{name}" for name in names)))
            assert await files.paths(folder) == paths
        pattern = "FilePath LIKE '/b/50!% #1?/G%' ESCAPE '!'"
        assert await files.paths("Root", pattern) == ["/b/50% #1?/Größe"]
        results = await files("DownloadObject", Bucket="b")
        assert len(results) == 2 * len(names)
        for result in results:
            assert result["Content"] == f"/b/{result['ObjectFilePath']}" == place.read(result["Content"][1:]).decode()

    async def test_a_file_past_the_limit_is_refused(self, files, monkeypatch):
        await files("Upload", RemoteFile="b/big", Content="x" * 1000)
        monkeypatch.setattr(limits, "VALUE_BYTES", 999)
        for attempt in (files("Download", RemoteFile="b/big"), files("DownloadObject", Bucket="b")):
            assert "takes 1,000 bytes, above the limit" in (await failure(attempt)).message

    async def test_many_calls_at_once(self, files):
        paths = [f"/new/deep/{number:02}" for number in range(20)]
        await asyncio.gather(*map(files.put, paths))
        assert await files.paths("new/deep") == paths


class FolderCases(FilesCases):
    """For back ends that have real folders."""

    async def test_a_folder_is_created_and_deleted(self, files):
        assert await files.entity("CREATE", payload={"Filename": "new", "IsDirectory": True}) == {"FilePath": "/new"}
        assert await files.paths("new") == []
        assert (await failure(files("Download", RemoteFile="new"))).code == 400
        assert (await failure(files("Upload", RemoteFile="new", Content="", Overwrite=True))).code == 409
        await files.entity("DELETE", entity_id="/new")
        assert await files.paths() == []

    async def test_a_missing_folder_is_no_empty_one(self, files):
        assert (await failure(files.page("none"))).code == 404
        assert (await failure(files.page("Objects", filter_clause="Bucket = 'none'"))).code == 404

    async def test_a_file_is_no_folder(self, files):
        await files.put("a")
        assert (await failure(files.put("a/b"))).code == 409
