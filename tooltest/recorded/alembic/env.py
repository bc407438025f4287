"""Alembic's connection, over HTTP."""

import os

from alembic import context
from clickhouse_sqlalchemy.alembic.dialect import patch_alembic_version
from sqlalchemy import create_engine

url = os.environ["CLICKHOUSE_URL"].replace("http://", "clickhouse+http://") + "/" + os.environ["CLICKHOUSE_DATABASE"]
with create_engine(url).connect() as connection:
    context.configure(connection=connection)
    patch_alembic_version(context)
    context.run_migrations()
