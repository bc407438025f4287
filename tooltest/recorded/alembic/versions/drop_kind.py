"""The harmful change."""

from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.drop_column("events", "kind")
