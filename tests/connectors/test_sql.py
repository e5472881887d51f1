import re
import sys
from datetime import timedelta
from decimal import Decimal

import pytest

from activities.connectors.sql.cells import json_value
from tests.support.sql_cases import Sql, SqlCases, failure


class TestSqlite(SqlCases):
    serial = "INTEGER"
    binary = "BLOB"
    slow_query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e9) SELECT max(i) FROM n"
    own_values = [
        ("DATETIME", "'29.02.2024'", "29.02.2024"),
        ("DATE", "1709190489", 1709190489),
        ("REAL", "9e999", "Infinity"),
        ("DECIMAL(6, 2)", "1.005", 1.005),
        ("", "'01067'", "01067"),
    ]
    changed_values = [
        ("REAL", "NaN", "as NULL"),
        ("REAL", "1e999", "is of type REAL"),
        ("REAL", 2**53 + 1, "holds a double"),
        ("DECIMAL(38, 18)", "12345678901234567890.12", "held as a double"),
        ("STRING", "01067", "leading zero"),
    ]

    @pytest.fixture
    def url(self, tmp_path):
        return f"sqlite:///{tmp_path}/boats.db"

    async def test_it_says_what_answered(self, sql):
        assert (await sql.connector.test()).startswith("sqlite 3.")

    async def test_it_has_no_procedures(self, sql):
        assert (await failure(sql.action("anything"))).code == 501

    async def test_values_of_another_type_than_their_column_arrive_as_stored(self, sql):
        await sql.query("CREATE TABLE loose (id PRIMARY KEY, n INTEGER, a BOOLEAN, b BOOLEAN, doc JSON, t TEXT)")
        await sql.query("INSERT INTO loose VALUES (7, 'n/a', 'false', 'N', 'not JSON', NULL)")
        row = {"id": 7, "n": "n/a", "a": False, "b": "N", "doc": "not JSON", "t": None}
        assert await sql("GET", "loose", entity_id="7") == row
        await sql.query("UPDATE loose SET t = CAST(x'e9' AS TEXT)")
        assert re.search("UTF-8 column 't'.* AS BLOB", (await failure(sql.page("loose"))).message)

    async def test_odd_names_are_quoted(self, sql):
        await sql.query('CREATE TABLE "order" ("unit-price %" INTEGER, "a""b" TEXT)')
        await sql("CREATE", "order", payload={"unit-price %": 1, 'a"b': "x"})
        page = await sql.page("order", filter_clause="`unit-price %` = 1", sort_by=["unit-price % desc"])
        assert page.payload == [{"unit-price %": 1, 'a"b': "x"}]


@pytest.mark.parametrize("form", ["{}/typo.db", "file:{}/typ%256f.db?uri=true"])
async def test_a_wrong_path_creates_no_file(tmp_path, form):
    async with Sql("sqlite:///" + form.format(tmp_path)) as sql:
        for attempt in (sql.connector.test(), sql.page(), sql.query("SELECT 1"), sql("CREATE", payload={})):
            error = await failure(attempt)
            assert (error.code, f"{tmp_path}/typo.db does not exist" in error.message) == (404, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("content", "words"), [("", "is empty"), ("id,name\n" * 100, "not a database")], ids=range(2))
async def test_a_file_that_is_no_database_is_not_healthy(tmp_path, content, words):
    (tmp_path / "db").write_text(content)
    async with Sql(f"sqlite:///{tmp_path}/db") as sql:
        assert words in (await failure(sql.connector.test())).message


@pytest.mark.parametrize(
    "url", ["sqlite://", "sqlite:///file::memory:?uri=true", "sqlite:///file:a?mode=memory&uri=true"]
)
async def test_a_database_in_memory_lasts_between_calls(url):
    async with Sql(url) as sql:
        await sql.query("CREATE TABLE boats (name TEXT)")
        await sql("CREATE", payload={"name": "Ada"})
        assert await sql.names() == ["Ada"]


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("user:hunter2@127.0.0.1", 400),
        ("postgresql://user:hunter2", 400),
        ("nosuch://user:hunter2@127.0.0.1/db", 501),
        ("sqlite://shop.db", 400),
        ("sqlite+aiosqlite://", 400),
    ],
)
async def test_a_wrong_url_is_not_shown(url, code):
    async with Sql(url) as sql:
        error = await failure(sql.connector.test())
    assert (error.code, "hunter2" in error.message, error.__context__) == (code, False, None)


async def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    async with Sql("mysql://user@127.0.0.1/db") as sql:
        assert "[mysql]" in (await failure(sql.connector.test())).message


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Decimal("19.90"), 19.9),
        (Decimal("9007199254740993"), 9007199254740993),
        (Decimal("0.12345678901234567890"), "0.12345678901234567890"),
        (Decimal("NaN"), "NaN"),
        (float("-inf"), "-Infinity"),
        (2**64 - 1, "18446744073709551615"),
        (-timedelta(hours=49, seconds=1.5), "-49:00:01.500000"),
    ],
)
def test_what_json_cannot_hold_becomes_text(value, expected):
    assert json_value(value) == expected
