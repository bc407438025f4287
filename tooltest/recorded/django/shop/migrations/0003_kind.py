"""The harmful change."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("shop", "0002_country")]
    operations = [migrations.RemoveField("Event", "kind")]
