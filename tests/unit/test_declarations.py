from pathlib import Path

import pytest

from cli.files.declarations import declarations_in, from_environment, in_order
from headrace.errors import InvalidError


def test_one_scheduled_task_never_replaces_another_in_its_file():
    tasks = [{"name": "greet", "groupKey": "g", "parameters": {"name": name}} for name in ("Ada", "Bob")]
    with pytest.raises(InvalidError, match="one place in one group"):
        in_order(declarations_in(Path("tasks.yaml"), {"scheduledTasks": tasks}))
    tasks[0]["id"] = "0b0e9f0e-5a0c-4c1b-9d53-3f4f7f0c2a11"
    assert len({item.key for item in in_order(declarations_in(Path("tasks.yaml"), {"scheduledTasks": tasks}))}) == 2


def test_a_password_from_the_environment_stays_one_in_a_url(monkeypatch):
    monkeypatch.setenv("WORD", "a@b/%")
    given = {"url": "postgresql+psycopg://shop:${WORD}@localhost/shop", "options": {"password": "${WORD}"}}
    expected = {"url": "postgresql+psycopg://shop:a%40b%2F%25@localhost/shop", "options": {"password": "a@b/%"}}
    assert from_environment(given) == expected
