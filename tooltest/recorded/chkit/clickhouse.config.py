"""chkit's configuration."""

import os

from chkit import define_config

config = define_config(
    {
        "schema": "./tables.py",
        "clickhouse": {
            "url": f"http://{os.environ['CLICKHOUSE_HOST']}:{os.environ['CLICKHOUSE_HTTP_PORT']}",
            "username": os.environ["CLICKHOUSE_USER"],
            "password": os.environ["CLICKHOUSE_PASSWORD"],
            "database": os.environ["CLICKHOUSE_DATABASE"],
        },
    }
)
