"""The second stage adds a column, and the third drops another."""

import os

from chkit import schema, table

stage = int(os.environ["STAGE"])
columns: list[dict[str, str]] = [{"name": "id", "type": "UInt64"}]
if stage < 3:
    columns.append({"name": "kind", "type": "String"})
if stage >= 2:
    columns.append({"name": "country", "type": "String"})

definitions = schema(
    table(database="default", name="events", engine="MergeTree", columns=columns, primaryKey=["id"], orderBy=["id"])
)
