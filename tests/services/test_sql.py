"""The SQL connector against real PostgreSQL, MySQL and MariaDB servers."""

import asyncio
import importlib
import re
from contextlib import closing

import pytest
from sqlalchemy.exc import OperationalError

from headrace.errors import TaskError
from headrace.settings import Settings
from headrace.store.database import Database
from tests.services.certificates import misnamed
from tests.services.mysql import PASSWORD, mariadb_server, mysql_server
from tests.services.postgres import Postgres
from tests.services.programs import family, frozen, scratch_folder
from tests.support.sql_cases import BYTES, Sql, SqlCases, failure
from tests.support.waiting import eventually

EXACT = "12345678901234567890.123456789012345678"
CHANGED_VALUES = [
    ("DECIMAL(6, 2)", 1.005, "keeps 2 decimals"),
    ("DATE", "2024-02-29T23:30:00", "holds no time of day"),
    ("DATE", "01/02/2024", "is of type DATE"),
    ("TIME", "07:08:09+02:00", "holds no time zone"),
    ("TIME(0)", "07:08:09.6", "keeps 0 decimals of a second"),
    ("TIMESTAMP(3) NULL", "2024-02-29 07:08:09.1234", "keeps 3 decimals of a second"),
    ("VARCHAR(3)", "abcdef", "too long"),
]


@pytest.fixture(scope="module")
def postgres():
    with scratch_folder() as folder:
        server = Postgres(folder, tls=True)
        server.start()
        yield server
        server.stop()


@pytest.fixture(scope="module")
def mariadb():
    with mariadb_server() as server:
        yield server


@pytest.fixture(scope="module")
def mysql():
    with mysql_server() as server:
        yield server


async def outcome(url, **options):
    """The code of a login, which is 200 where it is encrypted."""
    async with Sql(url, **options) as sql:
        try:
            if url.startswith("postgresql"):
                [row] = await sql.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
                return 200 if row["ssl"] else "in clear"
            [row] = await sql.query("SHOW STATUS LIKE 'Ssl_cipher'")
            return 200 if row["Value"] else "in clear"
        except TaskError as error:
            return error.code


class ServerCases(SqlCases):
    @pytest.fixture
    def url(self, server):
        return server.new_database()

    async def test_long_decimals_survive(self, sql):
        await sql.query("CREATE TABLE sums (amount DECIMAL(38, 18) PRIMARY KEY)")
        assert await sql("CREATE", "sums", payload={"amount": EXACT}) == {"amount": EXACT}
        assert (await sql.page("sums", filter_clause=f"amount = {EXACT}")).payload == [{"amount": EXACT}]
        assert (await sql.page("sums", filter_clause=f"amount = {EXACT[:-1]}9")).payload == []

    async def test_rounding_is_refused_unless_it_is_noise_or_allowed(self, sql, url):
        await sql.query("CREATE TABLE sums (id INT PRIMARY KEY, amount DECIMAL(12, 2), moment TIMESTAMP(0) NULL)")
        await sql("CREATE", "sums", payload={"id": 1, "moment": "2024-02-29T07:08:09.000Z"})

        async def kept(connection, amount):
            return (await connection("UPDATE", "sums", entity_id="1", payload={"amount": amount}))[0]["amount"]

        noisy = [0.1 + 0.2, 100.1 - 100, "19.989999999999998", "1.500"]
        assert [await kept(sql, amount) for amount in noisy] == [0.3, 0.1, 19.99, 1.5]
        assert "keeps 2 decimals" in (await failure(kept(sql, "0.0001"))).message
        async with Sql(url, allow_rounding=True) as lenient:
            assert await kept(lenient, 3.7981) == 3.8
        for clause in ("amount = '3.801'", "moment = '2024-02-29 07:08:09.4'"):
            assert (await sql.page("sums", filter_clause=clause)).payload == []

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
        query = f"UPDATE boats SET seats = 0 WHERE LENGTH(({self.slow_query})) >= 0"
        async with Sql(url, pool_size=1) as single:
            await single.connector.test()
            if ending == "time-out":
                assert (await failure(single.query(query, timeout=0.5))).code == 504
            else:
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(single.query(query), 0.5)
            assert await single.names("seats = 0", timeout=15) == []

    @pytest.mark.parametrize("moment", ["login", "ping", "statement"])
    async def test_a_frozen_server_times_out_and_keeps_no_connection(self, url, server, moment, monkeypatch):
        monkeypatch.setattr("activities.connectors.sql.engines.CONNECT_SECONDS", 1)
        async with Sql(url) as sql:
            pool = sql.connector._started().pool
            if moment != "login":
                await sql.query("SELECT 1")
            call = asyncio.create_task(failure(sql.query(self.slow_query, timeout=0.7)))
            if moment == "statement":
                await asyncio.sleep(0.3)
            with frozen(family(server.process)):
                assert (await call).code == 504
                await asyncio.to_thread(eventually, lambda: pool.checkedout() == 0, 15)
            assert await sql.query("SELECT 1 AS one") == [{"one": 1}]

    async def test_a_missing_procedure(self, sql):
        for name in ("nothing", "x(); DROP TABLE boats; --", "pg_catalog.pg_sleep"):
            assert (await failure(sql.action(name))).code == 404


class TestPostgres(ServerCases):
    serial = "SERIAL"
    binary = "BYTEA"
    slow_query = "SELECT pg_sleep(60)::text"
    own_values = [
        *(
            (kind, f"'{text}'", text)
            for kind, text in [
                ("DATE", "infinity"),
                ("DATE", "0044-03-15 BC"),
                ("DATE", "12000-01-01"),
                ("TIMESTAMP", "-infinity"),
                ("TIMESTAMPTZ", "infinity"),
                ("TIME", "24:00:00"),
                ("INTERVAL", "1 year 2 mons 3 days"),
                ("NUMERIC", "NaN"),
                ("FLOAT", "-Infinity"),
                ("INT4RANGE", "[1,)"),
                ("DATERANGE", "[2024-01-01,infinity)"),
                ("NUMRANGE", "empty"),
                ("BIT(4)", "0101"),
                ("POINT", "(1,2)"),
            ]
        ),
        ("INT4MULTIRANGE", "'{[1,3),[5,)}'", ["[1,3)", "[5,)"]),
        ("DATE[]", "'{infinity,2024-01-01,NULL}'", ["infinity", "2024-01-01", None]),
        ("VARCHAR(4)[]", """'{{"a,b"},{"NULL"}}'""", [["a,b"], ["NULL"]]),
        ("JSONB", f"'[{EXACT}, 19.989999999999998]'", [EXACT, 19.99]),
    ]
    changed_values = [
        *CHANGED_VALUES,
        ("VARCHAR(3)[]", ["abcdef"], "too long"),
        ("NUMERIC(6, 2)[]", [1.005], "keeps 2 decimals"),
        ("BIT(4)", "010101", "does not match"),
    ]

    @pytest.fixture
    def server(self, postgres):
        return postgres

    async def test_it_says_what_answered(self, sql):
        assert (await sql.connector.test()).startswith("postgresql ")

    async def test_the_certificate_is_checked(self, url, server):
        right, wrong = server.certificates.ca, server.certificates.wrong_ca
        assert await outcome(url) == await outcome(misnamed(url), sslrootcert=right) == 200
        assert await outcome(url, sslrootcert=right, sslmode="verify-full") == 200
        assert await outcome(url, sslrootcert=wrong) == await outcome(f"{url}?sslrootcert={wrong}") == 403
        assert await outcome(f"{url}?sslmode=prefer", sslrootcert=wrong) == 403
        assert await outcome(misnamed(url) + "?sslmode=verify-full", sslrootcert=right) == 403
        assert await outcome(url, sslrootcert="/no/such.pem", sslmode="require") == 400

    async def test_the_store_checks_it_too(self, url, server):
        def connect(authority):
            with closing(Database(Settings(database_url=f"{url}?sslrootcert={authority}"))) as store:
                store._engine.connect().close()

        connect(server.certificates.ca)
        with pytest.raises(OperationalError, match="certificate verify failed"):
            connect(server.certificates.wrong_ca)

    async def test_a_connection_to_bigquery_changes_nothing_here(self, sql, url):
        importlib.import_module("activities.connectors.sql.bigquery")
        async with Sql(url) as other:
            assert (await other("GET", entity_id="1"))["name"] == "Ada"

    async def test_the_settings_of_a_database_change_no_value(self, sql, url):
        await sql.query("CREATE TABLE old (seen TIMESTAMPTZ DEFAULT '2024-02-01 10:00Z', place TEXT DEFAULT 'é')")
        await sql("CREATE", "old", payload={})
        for setting in ("DateStyle = German", "TimeZone = 'Asia/Tokyo'", "client_encoding = SQL_ASCII"):
            await sql.query(f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
        async with Sql(url) as other:
            assert (await other.page("old")).payload == [{"seen": "2024-02-01 10:00:00.0+00:00", "place": "é"}]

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
        assert "did you mean least_seats" in (await failure(sql.action("roomy", {"leastSeats": 2}))).message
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


class MySqlCases(ServerCases):
    serial = "INTEGER AUTO_INCREMENT"
    binary = "MEDIUMBLOB"
    slow_query = "SELECT SLEEP(60)"
    own_values = [
        ("DATE", "'0000-00-00'", "0000-00-00"),
        ("DATE", "'2024-02-00'", "2024-02-00"),
        ("DATETIME", "0", "0000-00-00 00:00:00"),
        ("TIME", "'838:59:59'", "838:59:59"),
        ("TIME(1)", "'-01:00:00.5'", "-01:00:00.500000"),
        ("BIT(1)", "1", 1),
        ("BIT(64)", str(2**64 - 1), str(2**64 - 1)),
        ("YEAR", "2024", 2024),
    ]
    changed_values = [*CHANGED_VALUES, ("DATETIME", "2024-02-29 07:08:09.6", "keeps 0"), ("DECIMAL", 1.5, "keeps 0")]

    async def test_the_certificate_is_checked_against_ssl_ca(self, url, server):
        right, wrong = server.certificates.ca, server.certificates.wrong_ca
        assert await outcome(url, ssl_ca=right) == await outcome(f"{url}?ssl_ca={right}") == 200
        assert await outcome(url, ssl_ca=wrong) == await outcome(f"{url}?ssl_ca={wrong}") == 403
        assert await outcome(url, ssl={"ca": wrong}) == 403
        assert await outcome(url, ssl_ca="/no/such.pem") == 400

    async def test_no_other_setting_undoes_a_check(self, url, server):
        right, wrong, own = server.certificates.ca, server.certificates.wrong_ca, server.certificates.server
        assert await outcome(f"{url}?ssl_ca={wrong}", ssl_key=own, ssl_cert=own) == 403
        assert await outcome(f"{url}?ssl_ca={right}&ssl_verify_identity=true") == 200
        assert await outcome(f"{url}?ssl_disabled=false") == 200
        assert await outcome(url, ssl_disabled=True) == "in clear"
        assert await outcome(url, ssl_disabled=True, ssl_ca=right) == 400

    async def test_the_host_name_is_checked(self, url, server, monkeypatch):
        right, other = server.certificates.ca, misnamed(url)
        assert await outcome(other, ssl_ca=right) == await outcome(url, ssl_ca=right, ssl_verify_identity=True) == 200
        assert await outcome(other, ssl_ca=right, ssl_verify_identity=True) == 403
        assert await outcome(f"{other}?ssl_ca={right}") == 403
        assert await outcome(f"{other}?ssl_ca={right}&ssl_check_hostname=false") == 200
        monkeypatch.setenv("SSL_CERT_FILE", right)  # As if a public authority had signed it.
        assert await outcome(url, ssl_verify_identity=True) == 200
        assert await outcome(other, ssl_verify_identity=True) == 403

    @pytest.mark.parametrize("password", ["café", "pass ✓"])
    async def test_a_password_beyond_ascii(self, url, server, password):
        server.execute(f"ALTER USER {url.rpartition('/')[2]} IDENTIFIED BY '{password}'")
        assert await outcome(url, password=password) == await outcome(url.replace(PASSWORD, password)) == 200

    async def test_a_default_key_comes_back(self, sql):
        await sql.query("CREATE TABLE trips (id CHAR(36) DEFAULT (uuid()) PRIMARY KEY, note TEXT)")
        key = await sql("CREATE", "trips", payload={"note": "a"})
        assert (await sql.page("trips")).payload == [key | {"note": "a"}]

    async def test_a_lenient_server_cuts_nothing(self, sql, url, server):
        server.execute("SET GLOBAL sql_mode = ''")
        try:
            async with Sql(url) as other:
                assert "too long" in (await failure(other("CREATE", payload={"name": "x" * 41}))).message
        finally:
            server.execute("SET GLOBAL sql_mode = DEFAULT")

    async def test_bits_are_not_mistaken_for_digits(self, sql):
        await sql.query("CREATE TABLE masks (bits BIT(8))")
        await sql("CREATE", "masks", payload={"bits": "53"})
        assert (await sql.page("masks")).payload == [{"bits": 53}]
        assert "CAST" in (await failure(sql.query("SELECT MAX(bits) FROM masks"))).message

    async def test_its_own_types(self, sql):
        await sql.query("CREATE TABLE gear (id BIGINT UNSIGNED PRIMARY KEY, kit SET('a', 'b'), size ENUM('s', 'm'))")
        row = {"id": str(2**64 - 1), "kit": ["a", "b"], "size": "m"}
        await sql("CREATE", "gear", payload=row)
        assert await sql("GET", "gear", entity_id=row["id"]) == row

    async def test_functions_and_procedures(self, sql, server, url):
        await sql.query("CREATE PROCEDURE all_boats() SELECT name FROM boats ORDER BY id")
        await sql.query(
            "CREATE PROCEDURE refit(boat INT, INOUT data BLOB, OUT total INT) BEGIN"
            " UPDATE boats SET seats = 10 WHERE id = boat; SELECT 1 AS first; SELECT 2 AS second;"
            " SELECT sum(seats) INTO total FROM boats; END"
        )
        server.execute("CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN n * 2", url=url)
        await sql.query("CREATE PROCEDURE refuse() SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no boats today'")
        assert await sql.action("all_boats", {"unrelated": 1}) == [{"name": "Ada"}, {"name": "Bo's"}, {"name": "Cy"}]
        rows = await sql.action("refit", {"Boat": 3.0, "data": BYTES})
        assert rows == [{"first": 1}, {"second": 2}, {"data": BYTES, "total": 16}]
        assert await sql.names("seats = 10") == ["Cy"]
        assert await sql.action("twice", {"n": 4}) == [{"twice": 8}]
        assert (await failure(sql.action("twice", {"n": 1.5}))).code == 400
        error = await failure(sql.action("refuse"))
        assert (error.code, "no boats today" in error.message) == (400, True)

    async def test_refusals(self, sql, url):
        async with Sql(url.replace(PASSWORD, "hunter2")) as other:
            error = await failure(other.page())
        assert (error.code, "hunter2" in error.message) == (401, False)
        assert (await failure(sql.query("SELECT * FROM mysql.user"))).code == 403


class TestMySql(MySqlCases):
    own_values = [value for value in MySqlCases.own_values if not re.match("0000|2024-02-00", str(value[2]))]

    @pytest.fixture
    def server(self, mysql):
        return mysql

    async def test_it_says_what_answered(self, sql):
        assert (await sql.connector.test()).startswith("mysql ")


class TestMariaDb(MySqlCases):
    @pytest.fixture
    def server(self, mariadb):
        return mariadb

    async def test_it_says_what_answered(self, sql, url):
        assert (await sql.connector.test()).startswith("mariadb ")
        async with Sql(url.replace("mysql:", "mariadb:")) as other:
            assert len(await other.names()) == 3
