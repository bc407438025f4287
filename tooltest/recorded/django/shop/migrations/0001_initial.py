"""The base."""

from clickhouse_backend import models
from django.db import migrations


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[("id", models.UInt64Field(primary_key=True)), ("kind", models.StringField())],
            options={"engine": models.MergeTree(order_by="id")},
        )
    ]
