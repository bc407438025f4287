"""Django's connection, over the native protocol."""

import os

INSTALLED_APPS = ["clickhouse_backend", "shop"]
DATABASES = {
    "default": {
        "ENGINE": "clickhouse_backend.backend",
        "HOST": os.environ["CLICKHOUSE_HOST"],
        "PORT": os.environ["CLICKHOUSE_NATIVE_PORT"],
        "USER": os.environ["CLICKHOUSE_USER"],
        "PASSWORD": os.environ["CLICKHOUSE_PASSWORD"],
        "NAME": os.environ["CLICKHOUSE_DATABASE"],
        "OPTIONS": {"compression": "lz4"},
    }
}
