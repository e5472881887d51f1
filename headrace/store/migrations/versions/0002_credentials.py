"""The vault, and access keys."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "vault",
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.Column("create_time", sa.DateTime, nullable=False),
        sa.Column("update_time", sa.DateTime, nullable=False),
        sa.UniqueConstraint("kind", "name", name="vault_names"),
    )
    op.create_table(
        "access_keys",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("roles", sa.String, nullable=False),
        sa.Column("create_time", sa.DateTime, nullable=False),
        sa.UniqueConstraint("digest", name="access_key_digests"),
    )
