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
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


@pytest.mark.parametrize("name", [name for name in KINDS if name not in SERVICES])
def test_each_kind_has_a_page_with_its_tables(name):
    (page,) = re.findall(rf"`{name}`.*\((.+)\)", (DOCS / "tasks" / "README.md").read_text())
    assert f"<!-- make docs: {KINDS[name].names[0]} -->" in (DOCS / "tasks" / page).read_text()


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


def test_examples_of_documents_and_tasks_compile():
    blocks = [block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    examples = [
        read_text(block, "YAML").data for block in blocks if re.search(r"^(taskId|triggerConfigs):", block, re.M)
    ]
    assert len(examples) > 10
    for data in examples:
        whole = {"triggerConfigs": [{}], "taskConfigs": [data]} if "taskId" in data else data
        assert compile_document("example", whole, KINDS).plan.tasks


def test_the_steps_for_temporal_cloud_add_every_search_attribute():
    added = re.findall(r"--sa (\w+)=(\w+)", (DOCS / "deploying.md").read_text())
    assert sorted(added) == sorted((key.name, key.indexed_value_type.name.title()) for key in SEARCH_ATTRIBUTES)
