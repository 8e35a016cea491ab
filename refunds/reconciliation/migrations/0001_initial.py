import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("refunds", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.CharField(max_length=100, verbose_name="provider")),
                ("name", models.CharField(max_length=255, verbose_name="file")),
                ("imported_at", models.DateTimeField(verbose_name="imported")),
                ("first_day", models.DateField(null=True, verbose_name="first day")),
                ("last_day", models.DateField(null=True, verbose_name="last day")),
                ("rows", models.IntegerField(default=0)),
                ("rows_done", models.IntegerField(default=0)),
                ("working_at", models.DateTimeField(null=True)),
                ("counts", models.JSONField(default=dict)),
                ("known_rows", models.IntegerField(default=0, verbose_name="rows imported before")),
                (
                    "other_rows",
                    models.IntegerField(default=0, verbose_name="rows that are not refunds"),
                ),
                (
                    "imported_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="by",
                    ),
                ),
            ],
            options={
                "verbose_name": "provider's report",
                "verbose_name_plural": "providers' reports",
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32, unique=True)),
                ("row", models.IntegerField(null=True, verbose_name="row")),
                (
                    "refund_id",
                    models.CharField(blank=True, max_length=200, verbose_name="refund id"),
                ),
                (
                    "reference",
                    models.CharField(blank=True, max_length=200, verbose_name="our reference"),
                ),
                (
                    "payment_id",
                    models.CharField(blank=True, max_length=200, verbose_name="payment"),
                ),
                ("amount", models.BigIntegerField(verbose_name="amount")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                ("day", models.DateField(null=True, verbose_name="day")),
                ("reversal", models.BooleanField(default=False)),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("matched", "Matched"),
                            ("only_ours", "Only ours"),
                            ("only_theirs", "Only theirs"),
                            ("wrong_amount", "Wrong amount"),
                            ("duplicate", "Duplicate"),
                            ("reversed", "Reversed"),
                            ("ambiguous", "Ambiguous"),
                        ],
                        max_length=12,
                        verbose_name="result",
                    ),
                ),
                ("resolved_at", models.DateTimeField(null=True, verbose_name="resolved")),
                (
                    "repayment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="findings",
                        to="refunds.repayment",
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="findings",
                        to="reconciliation.report",
                        verbose_name="report",
                    ),
                ),
            ],
            options={
                "verbose_name": "exception",
                "verbose_name_plural": "exceptions",
                "indexes": [
                    models.Index(
                        condition=models.Q(("resolved_at", None)),
                        fields=["id"],
                        name="finding_open",
                    ),
                    models.Index(
                        condition=models.Q(("result", "matched"), _negated=True),
                        fields=["id"],
                        name="finding_exception",
                    ),
                ],
            },
        ),
    ]
