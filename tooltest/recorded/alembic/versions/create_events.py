"""The base."""

import sqlalchemy as sa
from alembic import op
from clickhouse_sqlalchemy import engines, types

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "events", sa.Column("id", types.UInt64), sa.Column("kind", types.String), engines.MergeTree(order_by="id")
    )
