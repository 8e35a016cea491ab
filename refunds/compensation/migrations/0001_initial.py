import django.db.models.deletion
import django.db.models.expressions
from django.db import migrations, models

from refunds.compensation import append_only


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("refunds", "0001_initial"),
        ("sagas", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Mutex",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Period",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_day", models.DateField(unique=True, verbose_name="last day")),
                ("starts_at", models.DateTimeField(null=True, verbose_name="from")),
                ("ends_at", models.DateTimeField(verbose_name="until")),
                ("gathered_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True, verbose_name="closed")),
            ],
            options={
                "verbose_name": "period",
                "verbose_name_plural": "periods",
            },
        ),
        migrations.CreateModel(
            name="PayoutFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(verbose_name="made")),
                (
                    "period",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payout_files",
                        to="compensation.period",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "payee",
                    models.CharField(
                        choices=[("restaurant", "Restaurant"), ("courier", "Courier")],
                        max_length=12,
                        verbose_name="payee",
                    ),
                ),
                ("payee_id", models.CharField(blank=True, max_length=100, verbose_name="only for")),
                (
                    "stage",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("placed", "Placed"),
                            ("accepted", "Accepted"),
                            ("preparing", "Preparing"),
                            ("cooking", "Cooking"),
                            ("ready", "Ready"),
                            ("picked_up", "Picked up"),
                            ("delivered", "Delivered"),
                        ],
                        max_length=12,
                        verbose_name="stage",
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("customer", "Customer"),
                            ("restaurant", "Restaurant"),
                            ("courier", "Courier"),
                            ("platform", "Platform"),
                        ],
                        max_length=12,
                        verbose_name="cause",
                    ),
                ),
                (
                    "percent",
                    models.DecimalField(
                        decimal_places=2, max_digits=5, null=True, verbose_name="percent"
                    ),
                ),
                ("starts_at", models.DateTimeField(verbose_name="starts")),
            ],
            options={
                "verbose_name": "policy rule",
                "verbose_name_plural": "policy rules",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("payee_id", "payee", "stage", "cause", "starts_at"),
                        name="rule_is_unique",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("percent__gte", -100), ("percent__lte", 100)),
                        name="rule_within_the_base",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("percent__isnull", False), ("payee_id__gt", ""), _connector="OR"
                        ),
                        name="general_rule_has_a_percent",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Statement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "payee",
                    models.CharField(
                        choices=[("restaurant", "Restaurant"), ("courier", "Courier")],
                        max_length=12,
                        verbose_name="payee",
                    ),
                ),
                ("payee_id", models.CharField(max_length=100, verbose_name="payee's id")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                ("brought_forward", models.BigIntegerField(verbose_name="brought forward")),
                ("accrued", models.BigIntegerField(verbose_name="accrued")),
                ("total", models.BigIntegerField(verbose_name="total")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("nothing_due", "Nothing to pay"),
                            ("unapproved", "Not approved yet"),
                            ("approved", "Approved"),
                            ("paying", "Being paid"),
                            ("paid", "Paid"),
                            ("owed_again", "Payout failed; owed again"),
                        ],
                        db_index=True,
                        max_length=12,
                        verbose_name="state",
                    ),
                ),
                (
                    "period",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="statements",
                        to="compensation.period",
                        verbose_name="period",
                    ),
                ),
            ],
            options={
                "verbose_name": "statement",
                "verbose_name_plural": "statements",
            },
        ),
        migrations.CreateModel(
            name="Payout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "transfer_id",
                    models.CharField(blank=True, max_length=200, verbose_name="transfer"),
                ),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("paid_at", models.DateTimeField(db_index=True, null=True, verbose_name="paid")),
                (
                    "failed_at",
                    models.DateTimeField(db_index=True, null=True, verbose_name="failed"),
                ),
                (
                    "saga",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payout",
                        to="sagas.saga",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payouts",
                        to="compensation.payoutfile",
                    ),
                ),
                (
                    "statement",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payouts",
                        to="compensation.statement",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Accrual",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "payee",
                    models.CharField(
                        choices=[("restaurant", "Restaurant"), ("courier", "Courier")],
                        max_length=12,
                        verbose_name="payee",
                    ),
                ),
                ("payee_id", models.CharField(max_length=100, verbose_name="payee's id")),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("policy", "By policy"),
                            ("manual", "Recorded by hand"),
                            ("adjustment", "Adjustment"),
                            ("reversal", "Reversal"),
                        ],
                        default="policy",
                        max_length=12,
                        verbose_name="kind",
                    ),
                ),
                ("amount", models.BigIntegerField(verbose_name="amount")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                ("recorded_at", models.DateTimeField(verbose_name="recorded")),
                (
                    "stage",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("placed", "Placed"),
                            ("accepted", "Accepted"),
                            ("preparing", "Preparing"),
                            ("cooking", "Cooking"),
                            ("ready", "Ready"),
                            ("picked_up", "Picked up"),
                            ("delivered", "Delivered"),
                        ],
                        max_length=12,
                        verbose_name="stage",
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("customer", "Customer"),
                            ("restaurant", "Restaurant"),
                            ("courier", "Courier"),
                            ("platform", "Platform"),
                        ],
                        max_length=12,
                        verbose_name="cause",
                    ),
                ),
                ("base", models.BigIntegerField(verbose_name="base")),
                (
                    "percent",
                    models.DecimalField(
                        decimal_places=2, max_digits=5, null=True, verbose_name="percent"
                    ),
                ),
                ("feed_position", models.BigIntegerField(null=True)),
                (
                    "cancellation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="accruals",
                        to="refunds.cancellation",
                    ),
                ),
                (
                    "period",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="compensation.period",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="compensation.rule",
                    ),
                ),
            ],
            options={
                "verbose_name": "ledger entry",
                "verbose_name_plural": "ledger",
                "indexes": [
                    models.Index(fields=["recorded_at"], name="accrual_recorded"),
                    models.Index(fields=["payee_id", "period"], name="accrual_payee"),
                    models.Index(
                        condition=models.Q(("period__isnull", False)),
                        fields=["period"],
                        name="accrual_period",
                    ),
                    models.Index(
                        condition=models.Q(("kind", "policy"), _negated=True),
                        fields=["kind", "id"],
                        name="accrual_by_hand",
                    ),
                    models.Index(
                        condition=models.Q(("payee", "courier")),
                        fields=["id"],
                        name="accrual_to_courier",
                    ),
                    models.Index(
                        condition=models.Q(("period", None)),
                        fields=["id"],
                        name="accrual_awaits_period",
                    ),
                    models.Index(
                        condition=models.Q(("feed_position", None)),
                        fields=["id"],
                        name="accrual_awaits_feed",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("cancellation", "payee", "number"), name="order_accrues_once"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("amount", 0), _negated=True), name="accrual_is_not_zero"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("feed_position__isnull", False)),
                        fields=("feed_position",),
                        name="feed_position_is_unique",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="statement",
            constraint=models.UniqueConstraint(
                fields=("payee_id", "payee", "currency", "period"), name="statement_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="statement",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("brought_forward__lte", 0),
                    (
                        "total",
                        django.db.models.expressions.CombinedExpression(
                            models.F("brought_forward"), "+", models.F("accrued")
                        ),
                    ),
                ),
                name="statement_adds_up",
            ),
        ),
        migrations.AddConstraint(
            model_name="statement",
            constraint=models.CheckConstraint(
                condition=models.Q(("total__gt", 0), ("state", "nothing_due"), _connector="OR"),
                name="only_a_debt_is_paid",
            ),
        ),
        migrations.AddConstraint(
            model_name="payout",
            constraint=models.UniqueConstraint(
                fields=("statement", "number"), name="payout_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="payout",
            constraint=models.UniqueConstraint(
                condition=models.Q(("failed_at", None)),
                fields=("statement",),
                name="statement_is_paid_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="payout",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("file__isnull", False), ("saga", None)),
                    models.Q(("file", None), ("saga__isnull", False)),
                    _connector="OR",
                ),
                name="payout_goes_one_way",
            ),
        ),
        migrations.RunPython(append_only.install, append_only.remove),
    ]
