"""Which config values a publication gets: from flags and files, and from the versions before it."""

import asyncio
import json
from contextlib import ExitStack, closing
from itertools import chain

import pytest

from activities.tasks.registry import KINDS
from cli.files.config_values import ConfigOptions
from cli.files.documents import Selection, load
from headrace.compiler import compile_document
from headrace.document.source import read_text
from headrace.errors import DocumentError, InvalidError, NotFoundError
from headrace.security.keyring import Keyring
from headrace.service.config_values import Given
from headrace.service.integrations import Integrations
from headrace.service.publishing import Publisher
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.vault import Vault
from headrace.store.versions import Versions
from tests.support.documents import config, document, task


def flow(*variables, note=""):
    return document(task("SuspendTask", "a"), integrationConfigParameters=list(variables), description=note)


class Desk:
    """One process's way to the store."""

    def __init__(self, database):
        self.database, self.versions = database, Versions(database)
        self.publisher = Publisher(self.versions, Vault(database, Keyring(["key"])), KINDS, None)

    async def apply(self, data, reset=False, **values):
        return await self.publisher.apply("flow", read_text(json.dumps(data)), Given(values, reset), "ada")

    async def in_use(self):
        values = (await Integrations(self.versions).config_in_use("flow")).values
        return {key.strip("`").removeprefix("CONFIG_"): value for key, value in values.items()}

    async def roll_back(self, number=None):
        return (await self.publisher.roll_back("flow", number, "bo"))[0].number


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as stack:
        yield lambda: Desk(stack.enter_context(closing(Database(Settings(data_dir=tmp_path)))))


@pytest.fixture
async def desk(connect):
    await (opened := connect()).database.migrate()
    return opened


async def test_a_given_value_outlasts_the_documents_own_until_it_is_reset(desk):
    await desk.apply(flow(config("url", "dev"), config("size", 1), config("tag", "a")), url="live", size=9)
    changed = flow(config("url", "dev2"), config("size", 1), config("tag", "b"))
    assert (await desk.apply(changed)).notes == [
        "Kept the config values that were given earlier: url, size",
        "The document's own value of url has changed, but the one given earlier still applies",
    ]
    assert await desk.in_use() == {"url": "live", "size": 9, "tag": "b"}
    assert not (await desk.apply(changed)).changed
    await desk.apply(changed, size=None)
    assert await desk.in_use() == {"url": "live", "size": 1, "tag": "b"}
    assert (await desk.apply(changed, reset=True, size=0)).notes == ["Reset to the document's own values: url"]
    assert await desk.in_use() == {"url": "dev2", "size": 0, "tag": "b"}


async def test_a_value_that_equals_the_documents_own_counts_as_given(desk):
    await desk.apply(flow(config("url", "live")))
    assert not (await desk.apply(flow(config("url", "live")), url="live")).changed
    await desk.apply(flow(config("url", "dev")))
    assert await desk.in_use() == {"url": "live"}


async def test_empty_and_false_values_are_kept(desk):
    await desk.apply(flow(config("tag", "a"), config("on", True)), tag="", on=False)
    await desk.apply(flow(config("tag", "a"), config("on", True), note="again"))
    assert await desk.in_use() == {"tag": "", "on": False}


async def test_a_kept_value_takes_a_new_type_or_is_refused_unquoted(desk):
    await desk.apply(flow(config("port", "1"), config("pin", "x")), port="8080", pin="hunter2")
    assert "converted to its new type, INT" in (await desk.apply(flow(config("port", 1), config("pin", "x")))).notes[1]
    with pytest.raises(DocumentError, match=r"CONFIG_pin.*not of its new type, INT") as refused:
        await desk.apply(flow(config("port", 1), config("pin", 1)))
    assert "hunter2" not in str(refused.value)
    assert (await desk.in_use(), len(await desk.versions.of("flow"))) == ({"port": 8080, "pin": "hunter2"}, 2)


async def test_a_removed_variable_loses_its_value_and_a_renamed_one_is_warned_of(desk):
    await desk.apply(flow(config("url", "dev"), config("old", "a")), url="live", old="b")
    removed = await desk.apply(flow(config("url", "dev")), ulr="x")
    assert removed.notes[-1].endswith("no longer declared: old")
    assert [str(item).rpartition("; ")[2] for item in removed.warnings] == ["did you mean url?"]
    (warning,) = (await desk.apply(flow(config("baseUrl", "dev")))).warnings
    assert "CONFIG_baseUrl`: it is new, and does not get the value that url had" in str(warning)


async def test_values_outlast_unpublishing_but_not_deleting(desk):
    await desk.apply(flow(config("url", "dev")), url="live")
    await desk.publisher.unpublish("flow", (await desk.versions.published("flow")).version_id)
    assert (await desk.apply(flow(config("url", "dev")))).changed
    assert await desk.in_use() == {"url": "live"}
    await desk.publisher.delete("flow")
    await desk.apply(flow(config("url", "dev")))
    assert await desk.in_use() == {"url": "dev"}


async def test_racing_processes_lose_no_value_and_leave_no_draft(desk, connect):
    data, desks = flow(*(config(f"v{n}", "dev") for n in range(8))), [connect() for _ in range(4)] * 2
    await asyncio.gather(*(each.apply(data, **{f"v{n}": "live"}) for n, each in enumerate(desks)))
    assert set((await desk.in_use()).values()) == {"live"}
    again = await asyncio.gather(*(each.apply(data | {"description": "again"}) for each in desks))
    assert sum(outcome.changed for outcome in again) == 1
    assert [item.state for item in await desk.versions.of("flow")] == ["ACTIVE"] + ["SNAPSHOT"] * 8


async def test_rollbacks_retrace_what_was_in_use(desk):
    for colour in ("red", "blue", "green"):
        await desk.apply(flow(config("url", "dev")), url=colour)
    assert await desk.roll_back() == 2
    await desk.apply(flow(config("url", "dev"), note="mended"))
    assert await desk.in_use() == {"url": "blue"}
    await desk.publisher.delete("flow", (await desk.versions.of("flow"))[2].id)
    assert (await desk.roll_back(), await desk.in_use()) == (1, {"url": "red"})
    with pytest.raises(InvalidError, match="before version 1"):
        await desk.roll_back()
    with pytest.raises(NotFoundError, match="no version 2"):
        await desk.roll_back(2)
    await desk.versions.add("flow", read_text("{}"))
    with pytest.raises(InvalidError, match="is a draft"):
        await desk.roll_back(5)
    assert await desk.roll_back(3) == 3
    assert [item.published_by for item in await desk.versions.of("flow")] == [None, "ada", "bo", "bo"]


async def test_the_first_releases_versions_keep_their_values_and_their_order(desk):
    for url in ("blue", "green"):
        await desk.apply(flow(config("url", "dev"), config("tag", "a")), url=url)
    forget = "UPDATE versions SET given_config = NULL, replaced = NULL, published_by = NULL"
    await desk.database.write(lambda connection: connection.exec_driver_sql(forget))
    await desk.apply(flow(config("url", "dev"), config("tag", "b")))
    assert await desk.in_use() == {"url": "green", "tag": "b"}
    assert [await desk.roll_back(), await desk.roll_back()] == [2, 1]


async def test_a_preview_hides_every_secret_on_both_sides(desk):
    def variables(own, masked):
        plain = [config(name, own) for name in ("apiKey", "fromVault", "url")]
        return flow(config("pin", own, masked=masked), *plain)

    def values(secret):
        return dict.fromkeys(("pin", "apiKey", "fromVault"), secret) | {"url": f"sftp://ada:{secret}@host"}

    await desk.apply(variables("a", masked=True), **values("hunter1"))
    new = read_text(json.dumps(variables("b", masked=False)))
    preview = await desk.publisher.preview("flow", new, Given(values("hunter2")), ["fromVault"])
    assert [change.subject for change in preview.changes][-4:] == [f"Config value {name}" for name in values("")]
    assert "hunter" not in repr((preview.changes, preview.outcome))
    assert (await desk.in_use())["pin"] == "hunter1"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Loads from a folder with two integrations, and returns their values and all that was said."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flows").mkdir()
    (tmp_path / "config-values").mkdir()
    order = flow(config("url", "dev"), config("zip", ""), config("size", 1), config("codes", kind="STRING_ARRAY"))
    (tmp_path / "flows" / "order.json").write_text(json.dumps(order))
    (tmp_path / "flows" / "mail.json").write_text(json.dumps(flow(config("url", "dev"), config("content", ""))))

    def loaded(text, path=".", environment="prod", **options):
        (tmp_path / "config-values" / "prod.yaml").write_text(text)
        batch = load(Selection([path], ConfigOptions(environment=environment, **options)))
        values = {
            f"{name}.{key[8:-1]}": item.compiled.plan.variables[key].default
            for name, item in zip(batch.names, batch.loaded, strict=True)
            for key in item.config.values
        }
        found = [*batch.broken.values(), *(item.config.warnings for item in batch.loaded)]
        return values, [str(item) for item in [*(pair[1] for pair in batch.warnings), *chain(*found)]]

    return loaded


def test_an_environments_values_arrive_as_they_were_typed(project, monkeypatch):
    monkeypatch.setenv("HOST", "live")
    text = "url: ${HOST}\nzip: 01067\nsize: 010\ncodes: [1.10, true]\ncontent: 1e3\nintegrations: {mail: {url: smtp}}"
    assert project(text) == (
        {"order.url": "live", "order.zip": "01067", "order.size": 10, "order.codes": ["1.10", "true"]}
        | {"mail.url": "smtp", "mail.content": "1e3"},
        [],
    )


def test_flags_outrank_files_whatever_the_spelling(project, tmp_path):
    (more := tmp_path / "more.json").write_text('{"`CONFIG_url`": "file", "zip": "file"}')
    values, said = project("url: env\nzip: env\nsize: 2", "flows/order.json", files=[more], values=["url=flag"])
    assert (values, said) == ({"order.url": "flag", "order.zip": "file", "order.size": 2}, [])


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("ulr: x", {}, "warning: ulr: no config variable has this name, so it is ignored; did you mean url?"),
        ("{}", {"values": ["CONFIG_sise=1"]}, "did you mean size?"),
        ("{}", {"unset": ["zipp"]}, "did you mean zip?"),
        ("integrations: {mail: {zip: 1}}", {}, "integrations.mail, zip: no config variable"),
        ("integrations: {ordr: {zip: 1}}", {}, "did you mean order?"),
        ("content: for another\nsizee: 1", {"path": "flows/order.json"}, "did you mean size?"),
        ("{}", {"environment": "prd"}, "no file for the environment prd; did you mean prod?"),
        ("# nothing", {}, "it is empty"),
        ("zip: ${EMPTY_HERE}", {}, "zip: ${EMPTY_HERE} is empty in the environment"),
        ("url:", {}, "url has no value"),
        ("url: ${UNSET_HERE}", {}, "url: the environment variable UNSET_HERE is not set"),
        ("url=hunter2", {}, "should hold lines of the form `name: value`"),
    ],
)
def test_what_would_have_no_effect_is_reported(project, monkeypatch, text, options, said):
    monkeypatch.setenv("EMPTY_HERE", "")
    (message,) = project(text, **options)[1]
    assert said in message
    assert "hunter2" not in message


def test_an_environment_that_nothing_has_is_a_warning(tmp_path):
    (path := tmp_path / "order.json").write_text(json.dumps(flow()))
    batch = load(Selection([str(path)], ConfigOptions(environment="prod")))
    assert (batch.names, [origin for origin, _ in batch.warnings]) == (["order"], ["--env"])


def test_a_schedule_is_fired_by_its_name_or_when_there_is_nothing_else():
    def found(wanted, *triggers):
        data = {"triggerConfigs": list(triggers), "taskConfigs": [task("SuspendTask", "a")]}
        return compile_document("flow", data, KINDS).plan.find_trigger(wanted).id

    nightly = {"triggerType": "CRON", "properties": {"Timer Name": "night", "Scheduled Time spec": "0 2 * * *"}}
    api = {"triggerId": "api_trigger/main"}
    assert found(None, nightly) == found("night", nightly, api) == "cron_trigger/night/0+2+*+*+*"
    assert (
        found(None, nightly, api)
        == found("main", nightly | {"triggerId": "cron_trigger/main"}, api)
        == api["triggerId"]
    )
