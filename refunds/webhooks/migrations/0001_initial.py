from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.CharField(max_length=100)),
                ("payment_id", models.CharField(max_length=200)),
                ("other_payment_ids", models.JSONField()),
                ("refund_id", models.CharField(max_length=200)),
                ("reference", models.CharField(blank=True, max_length=200)),
                ("amount", models.BigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("status", models.CharField(max_length=12)),
                ("code", models.CharField(blank=True, max_length=200)),
                ("bank_reference", models.CharField(blank=True, max_length=200)),
                ("received_at", models.DateTimeField()),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("applied", "Applied"),
                            ("stale", "Stale"),
                            ("outside", "Outside"),
                            ("surplus", "Surplus"),
                            ("unknown_payment", "Unknown Payment"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["due_at"],
                        name="notice_waiting",
                    ),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["payment_id"],
                        name="notice_payment",
                    ),
                    models.Index(
                        condition=models.Q(("result", "surplus")),
                        fields=["id"],
                        name="notice_surplus",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("refund_id", "provider", "status", "bank_reference"),
                        name="notice_is_news",
                    )
                ],
            },
        ),
    ]
