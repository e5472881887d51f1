"""`headrace init`. The README's commands, in test_manual.py, test and run what it writes."""

import json

import jsonschema_rs
import pytest
from typer.testing import CliRunner

from cli.main import app
from headrace.document.source import read_file


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def headrace(*arguments):
    return CliRunner().invoke(app, arguments)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_project_has_no_warning_and_fits_the_schema_that_it_names(tmp_path):
    assert "cd 'new/my shop'\n" in headrace("init", "new/my shop").output
    checked = headrace("check", "--strict", "new")
    assert (checked.exit_code, len(checked.output.splitlines())) == (0, 1), checked.output
    flow, cases = (tmp_path / "new/my shop/flows" / name for name in ("quote.yaml", "quote.test.yaml"))
    for path in (flow, cases):
        named = path.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
        jsonschema_rs.validate(json.loads((path.parent / named).read_text()), read_file(path).data)


def test_files_that_are_there_are_kept(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    first = headrace("init")
    assert (first.exit_code, "Kept .gitignore" in first.output, "cd " in first.output) == (0, True, False)
    before = contents(tmp_path)
    assert (headrace("init").exit_code, contents(tmp_path), before[tmp_path / ".gitignore"]) == (0, before, b"mine")


@pytest.mark.parametrize(
    ("mine", "message"),
    [
        ("flows/quote.yaml", "is there already"),
        ("flows/quote.test.yaml", "is there already"),
        ("flows", "cannot write"),
    ],
)
def test_nothing_is_written_when_a_file_is_in_the_way(tmp_path, mine, message):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    done = headrace("init")
    assert (done.exit_code, message in done.output, contents(tmp_path)) == (1, True, {tmp_path / mine: b"mine"})
