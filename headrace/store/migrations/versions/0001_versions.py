"""Versions and their plans."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "plans",
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("integration", sa.String, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("format", sa.String, nullable=False),
        sa.Column("plan", sa.String, sa.ForeignKey("plans.hash")),
        sa.Column("create_time", sa.DateTime, nullable=False),
        sa.Column("update_time", sa.DateTime, nullable=False),
        sa.UniqueConstraint("integration", "number", name="version_numbers"),
    )
    active = sa.text("state = 'ACTIVE'")
    op.create_index(
        "one_active_version", "versions", ["integration"], unique=True, sqlite_where=active, postgresql_where=active
    )
