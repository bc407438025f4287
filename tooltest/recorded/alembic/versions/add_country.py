"""The harmless change."""

import sqlalchemy as sa
from alembic import op
from clickhouse_sqlalchemy import types

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("events", sa.Column("country", types.String))
