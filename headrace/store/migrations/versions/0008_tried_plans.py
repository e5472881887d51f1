"""When a plan was last run without being published."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("plans", sa.Column("tried", sa.DateTime))
