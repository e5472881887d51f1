"""Who published a version, with which config values, and in place of which."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("versions", sa.Column("published_by", sa.String))
    op.add_column("versions", sa.Column("publish_time", sa.DateTime))
    op.add_column("versions", sa.Column("given_config", sa.JSON(none_as_null=True)))
    op.add_column("versions", sa.Column("replaced", sa.String))
    # A retired version was last changed when it was retired, so only the active one's time is known.
    op.execute("UPDATE versions SET publish_time = update_time WHERE state = 'ACTIVE'")
