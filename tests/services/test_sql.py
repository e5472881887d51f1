"""The SQL connector against real PostgreSQL and MariaDB servers."""

import asyncio

import pytest

from tests.services.mariadb import PASSWORD, mariadb_server
from tests.services.postgres import Postgres
from tests.services.programs import scratch_folder
from tests.support.sql_cases import BYTES, Sql, SqlCases, failure

EXACT = "12345678901234567890.123456789012345678"


@pytest.fixture(scope="module")
def postgres():
    with scratch_folder() as folder:
        server = Postgres(folder)
        server.start()
        yield server
        server.stop()


@pytest.fixture(scope="module")
def mariadb():
    with mariadb_server() as server:
        yield server


class ServerCases(SqlCases):
    @pytest.fixture
    def url(self, server):
        return server.new_database()

    async def test_long_decimals_survive(self, sql):
        await sql.query("CREATE TABLE sums (amount DECIMAL(38, 18) PRIMARY KEY)")
        assert await sql("CREATE", "sums", payload={"amount": EXACT}) == {"amount": EXACT}
        assert (await sql.page("sums", filter_clause=f"amount = {EXACT}")).payload == [{"amount": EXACT}]
        assert (await sql.page("sums", filter_clause=f"amount = {EXACT[:-1]}9")).payload == []

    async def test_it_recovers_from_a_restart(self, sql, server):
        server.stop()
        try:
            assert (await failure(sql.page())).code == 503
        finally:
            server.start()
        assert len(await sql.names()) == 3
        server.stop()
        server.start()
        assert len(await sql.names()) == 3

    @pytest.mark.parametrize("ending", ["time-out", "cancellation"])
    async def test_an_abandoned_change_is_rolled_back(self, url, sql, ending):
        query = f"UPDATE boats SET seats = 0 WHERE ({self.slow_query}) IS NOT NULL"
        async with Sql(url, pool_size=1) as single:
            await single.connector.test()
            if ending == "time-out":
                assert (await failure(single.query(query, timeout=0.5))).code == 504
            else:
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(single.query(query), 0.5)
            assert await single.names("seats = 0", timeout=15) == []

    async def test_a_missing_procedure(self, sql):
        for name in ("nothing", "x(); DROP TABLE boats; --", "pg_catalog.pg_sleep"):
            assert (await failure(sql.action(name))).code == 404


class TestPostgres(ServerCases):
    serial = "SERIAL"
    binary = "BYTEA"
    slow_query = "SELECT pg_sleep(60)::text"

    @pytest.fixture
    def server(self, postgres):
        return postgres

    async def test_it_says_what_answered(self, sql):
        assert (await sql.connector.test()).startswith("postgresql ")

    async def test_its_own_types_and_schemas(self, sql):
        await sql.query("CREATE SCHEMA fleet")
        await sql.query("CREATE TYPE mood AS ENUM ('calm', 'rough')")
        await sql.query(
            "CREATE TABLE fleet.boats (id UUID PRIMARY KEY, doc JSONB, tags INT[], seen TIMESTAMPTZ, trip INTERVAL,"
            ' sea mood, "Odd %-name" TEXT)'
        )
        row = {
            "id": "00000000-0000-0000-0000-000000000007",
            "doc": {"a": [1, None]},
            "tags": [1, 2],
            "seen": "2024-01-01 10:00:00.0+00:00",
            "trip": "49:00:01",
            "sea": "calm",
            "Odd %-name": "x",
        }
        await sql("CREATE", "fleet.boats", payload=row | {"seen": "2024-01-01T12:00:00+02:00"})
        assert await sql("GET", "project.fleet.boats", entity_id=row["id"], system="bigquery") == row
        assert (await sql.page("fleet.boats", filter_clause="sea = 'calm' AND sea LIKE 'c%'")).payload == [row]
        assert await sql.query("SELECT doc ? 'a' AS has FROM fleet.boats") == [{"has": True}]
        assert await sql.query("SELECT ?::int + 1 AS two, $$?$$ AS mark", "1") == [{"two": 2, "mark": "?"}]

    async def test_functions_and_procedures(self, sql):
        await sql.query(
            "CREATE FUNCTION roomy(least_seats INT DEFAULT 3) RETURNS TABLE (boat VARCHAR)"
            " AS 'SELECT name FROM boats WHERE seats >= least_seats ORDER BY id' LANGUAGE sql"
        )
        await sql.query(
            "CREATE PROCEDURE refit(boat INT, INOUT data BYTEA, OUT total BIGINT) LANGUAGE plpgsql AS"
            " $$ BEGIN UPDATE boats SET seats = 10 WHERE id = boat; SELECT sum(seats) INTO total FROM boats; END $$"
        )
        await sql.query("CREATE FUNCTION size(INT[]) RETURNS INT AS 'SELECT cardinality($1)' LANGUAGE sql")
        assert await sql.action("roomy", {"unrelated": 1}) == [{"boat": "Bo's"}]
        assert await sql.action("ROOMY", {"Least_Seats": 2.0}) == [{"boat": "Ada"}, {"boat": "Bo's"}]
        assert await sql.action("refit", {"boat": 3, "data": BYTES}) == [{"data": BYTES, "total": 16}]
        assert await sql.names("seats = 10") == ["Cy"]
        assert await sql.action("size", {"$1": [4, 5]}) == [{"size": 2}]
        assert await sql.query("CALL refit(?, NULL, NULL)", 1) == [{"data": None, "total": 24}]

    async def test_refusals(self, sql, url):
        await sql.query("CREATE ROLE visitor LOGIN")
        for wrong, code in [
            (url.replace("postgres@", "stranger:hunter2@"), 401),
            (url.replace("postgres@", "visitor@"), 403),
            (url + "_missing", 404),
        ]:
            async with Sql(wrong) as other:
                error = await failure(other.page())
            assert (error.code, "hunter2" in error.message) == (code, False)


class TestMariaDb(ServerCases):
    serial = "INTEGER AUTO_INCREMENT"
    binary = "MEDIUMBLOB"
    slow_query = "SELECT SLEEP(60)"

    @pytest.fixture
    def server(self, mariadb):
        return mariadb

    async def test_it_says_what_answered(self, sql, url):
        assert (await sql.connector.test()).startswith("mariadb ")
        async with Sql(url.replace("mysql:", "mariadb:")) as other:
            assert len(await other.names()) == 3

    async def test_its_own_types(self, sql):
        await sql.query("CREATE TABLE gear (id BIGINT UNSIGNED PRIMARY KEY, kit SET('a', 'b'), size ENUM('s', 'm'))")
        row = {"id": str(2**64 - 1), "kit": ["a", "b"], "size": "m"}
        await sql("CREATE", "gear", payload=row)
        assert await sql("GET", "gear", entity_id=row["id"]) == row

    async def test_functions_and_procedures(self, sql):
        await sql.query("CREATE PROCEDURE all_boats() SELECT name FROM boats ORDER BY id")
        await sql.query(
            "CREATE PROCEDURE refit(boat INT, INOUT data BLOB, OUT total INT) BEGIN"
            " UPDATE boats SET seats = 10 WHERE id = boat; SELECT 1 AS first; SELECT 2 AS second;"
            " SELECT sum(seats) INTO total FROM boats; END"
        )
        await sql.query("CREATE FUNCTION twice(n INT) RETURNS INT RETURN n * 2")
        await sql.query("CREATE PROCEDURE refuse() SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no boats today'")
        assert await sql.action("all_boats", {"unrelated": 1}) == [{"name": "Ada"}, {"name": "Bo's"}, {"name": "Cy"}]
        rows = await sql.action("refit", {"Boat": 3.0, "data": BYTES})
        assert rows == [{"first": 1}, {"second": 2}, {"data": BYTES, "total": 16}]
        assert await sql.names("seats = 10") == ["Cy"]
        assert await sql.action("twice", {"n": 4}) == [{"twice": 8}]
        error = await failure(sql.action("refuse"))
        assert (error.code, "no boats today" in error.message) == (400, True)

    async def test_refusals(self, sql, url):
        async with Sql(url.replace(PASSWORD, "hunter2")) as other:
            error = await failure(other.page())
        assert (error.code, "hunter2" in error.message) == (401, False)
        assert (await failure(sql.query("SELECT * FROM mysql.user"))).code == 403
