"""Keeps the manual in step with the product."""

import re

import pytest

from activities.tasks.google_catalogue import SERVICES
from activities.tasks.registry import KINDS
from headrace.compiler import compile_document
from headrace.document.source import read_text
from headrace.settings import Settings
from headrace.temporal.protocol import SEARCH_ATTRIBUTES
from tests.support import task_tables
from tests.support.server import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md")), ROOT / "examples" / "README.md"]
# Two are wrong on purpose, and one needs a custom kind. test_manual.py runs their pages' commands.
CHECKED_BY_THEIR_PAGES = ("# shout.yaml", "# note.yaml", "# price.yaml")


@pytest.mark.parametrize("name", [name for name in KINDS if name not in SERVICES])
def test_each_kind_has_a_page_with_its_tables_and_an_example_in_steps(name):
    (page,) = re.findall(rf"`{name}`.*\((.+)\)", (DOCS / "tasks" / "README.md").read_text())
    assert f"<!-- make docs: {KINDS[name].names[0]} -->" in (DOCS / "tasks" / page).read_text()
    assert re.search(rf"^ +(- )?{KINDS[name].short_key}:", (DOCS / "tasks" / page).read_text(), re.M)


@pytest.mark.parametrize("page", task_tables.PAGES, ids=lambda page: page.name)
def test_the_tables_of_tasks_are_current(page):
    assert page.read_text() == task_tables.refreshed(page.read_text()), "run `make docs`"


def test_each_google_service_has_a_row():
    text = (DOCS / "tasks" / "google-services.md").read_text()
    assert [name for name in SERVICES if f"| {name} |" not in text] == []


def test_the_settings_page_has_every_setting_and_no_other():
    documented = set(re.findall(r"`HEADRACE_(\w+)`", (DOCS / "settings.md").read_text()))
    assert documented == {name.upper() for name in Settings.model_fields}


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_steps_for_temporal_cloud_add_every_search_attribute():
    added = re.findall(r"--sa (\w+)=(\w+)", (DOCS / "deploying.md").read_text())
    assert sorted(added) == sorted((key.name, key.indexed_value_type.name.title()) for key in SEARCH_ATTRIBUTES)


def test_links_to_a_section_find_its_heading():
    def sections(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text())]
    lost = [link for link in links if link[2] not in sections(link[0].parent / link[1] if link[1] else link[0])]
    assert (len(links) > 50, lost) == (True, [])


def flows_in(page):
    blocks = re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    return [block for block in blocks if re.search(r"^(steps|triggerConfigs):", block, re.M)]


@pytest.mark.parametrize("page", [page for page in PAGES if flows_in(page)], ids=lambda page: page.name)
def test_flows_compile_with_no_warning(page):
    for block in flows_in(page):
        if not block.startswith(CHECKED_BY_THEIR_PAGES):
            compiled = compile_document("example", read_text(block, "YAML").data, KINDS)
            assert (bool(compiled.plan.tasks), compiled.warnings) == (True, [])


def test_the_quickstart_shows_its_example_as_it_is():
    assert (ROOT / "examples" / "order-in-steps.yaml").read_text() in (DOCS / "quickstart.md").read_text()
