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

    @pytest.fixture
    def url(self, tmp_path):
        return f"sqlite:///{tmp_path}/boats.db"

    async def test_it_says_what_answered(self, sql):
        assert (await sql.connector.test()).startswith("sqlite 3.")

    async def test_it_has_no_procedures(self, sql):
        assert (await failure(sql.action("anything"))).code == 501

    async def test_odd_names_are_quoted(self, sql):
        await sql.query('CREATE TABLE "order" ("unit-price %" INTEGER, "a""b" TEXT)')
        await sql("CREATE", "order", payload={"unit-price %": 1, 'a"b': "x"})
        page = await sql.page("order", filter_clause="`unit-price %` = 1", sort_by=["unit-price % desc"])
        assert page.payload == [{"unit-price %": 1, 'a"b': "x"}]


async def test_testing_creates_no_file(tmp_path):
    async with Sql(f"sqlite:///{tmp_path}/typo.db") as sql:
        assert (await failure(sql.connector.test())).code == 404
    assert not list(tmp_path.iterdir())


async def test_a_database_in_memory_lasts_between_calls():
    async with Sql("sqlite://") as sql:
        await sql.query("CREATE TABLE boats (name TEXT)")
        await sql("CREATE", payload={"name": "Ada"})
        assert await sql.names() == ["Ada"]


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("user:hunter2@127.0.0.1", 400),
        ("postgresql://user:hunter2", 400),
        ("nosuch://user:hunter2@127.0.0.1/db", 501),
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
