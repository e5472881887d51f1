"""The outbox, alerts, brakes, ordered groups and recipes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "wakeups",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "events",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("integration", sa.String, nullable=False),
        sa.Column("trigger", sa.String, nullable=False),
        sa.Column("recipe", sa.String),
        sa.Column("parameters", sa.Text, nullable=False),
        sa.Column("execution_id", sa.String),
        sa.Column("remaining_retries", sa.Integer, nullable=False),
        sa.Column("is_running", sa.Boolean, nullable=False),
        sa.Column("attempt_count", sa.Integer, nullable=False),
        sa.Column("attempts", sa.JSON, nullable=False),
        sa.Column("cause", sa.String),
        sa.Column("blocked_until", sa.DateTime, nullable=False),
        sa.Column("lock_expires_at", sa.DateTime),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("cargo", sa.Text, nullable=False),
        sa.UniqueConstraint("key", name="event_keys"),
        sqlite_autoincrement=True,
    )
    op.create_index("events_by_retries", "events", ["remaining_retries", "id"])
    op.create_index("events_by_integration", "events", ["integration", "remaining_retries", "id"])
    op.create_index("events_by_cause", "events", ["remaining_retries", "integration", "cause"])
    op.create_index("events_by_recipe", "events", ["recipe"])
    op.create_table(
        "alerts",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("subject", sa.String, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "brakes",
        sa.Column("integration", sa.String, primary_key=True),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("max_runs", sa.Integer),
    )
    op.create_table(
        "turns",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("execution_id", sa.String, nullable=False),
        sa.Column("integration", sa.String, nullable=False),
        sa.Column("is_synchronous", sa.Boolean, nullable=False),
        sa.Column("admitted", sa.Boolean, nullable=False),
        sa.UniqueConstraint("execution_id", name="turn_executions"),
        sqlite_autoincrement=True,
    )
    op.create_index("turns_in_line", "turns", ["integration", "admitted", "id"])
    op.create_table(
        "groups",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("on_failure", sa.String, nullable=False),
        sa.Column("round", sa.DateTime),
        sa.Column("held_by", sa.JSON, nullable=False),
    )
    op.create_table(
        "scheduled_tasks",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("group_key", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("next_time", sa.DateTime),
        sa.Column("execution_id", sa.String),
        sa.Column("run_count", sa.Integer, nullable=False),
        sa.Column("history", sa.JSON, nullable=False),
        sa.Column("forget_after", sa.DateTime),
    )
    op.create_index("tasks_in_line", "scheduled_tasks", ["group_key", "next_time", "position"])
    op.create_table(
        "recipe_states",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("disabled_reason", sa.Text),
        sa.Column("errors_in_a_row", sa.Integer, nullable=False),
        sa.Column("saved", sa.JSON, nullable=False),
        sa.Column("log", sa.JSON, nullable=False),
        sa.Column("next_poll", sa.DateTime, nullable=False),
    )
    op.create_table(
        "recipe_items",
        sa.Column("recipe", sa.String, primary_key=True),
        sa.Column("digest", sa.String, primary_key=True),
    )
