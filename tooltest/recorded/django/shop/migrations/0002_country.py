"""The harmless change."""

from clickhouse_backend import models
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [migrations.AddField("Event", "country", models.StringField(default=""))]
