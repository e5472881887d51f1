"""Sub-integrations take turns, and a run's descendants are counted."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("turns", sa.Column("is_shared", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "families",
        sa.Column("root", sa.String, primary_key=True),
        sa.Column("descendants", sa.Integer, nullable=False),
        sa.Column("update_time", sa.DateTime, nullable=False),
    )
    op.create_index("families_by_time", "families", ["update_time"])
