import django.db.models.deletion
import django.db.models.expressions
from django.db import migrations, models

import refunds.search_keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("sagas", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="RefundLimit",
            fields=[
                ("currency", models.CharField(max_length=3, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("order_id", models.CharField(max_length=100, verbose_name="order")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                (
                    "customer_id",
                    models.CharField(blank=True, max_length=100, verbose_name="customer"),
                ),
                (
                    "customer_phone",
                    models.CharField(blank=True, max_length=40, verbose_name="customer's phone"),
                ),
                (
                    "order_key",
                    refunds.search_keys.SearchKey(default="", editable=False, max_length=100),
                ),
                (
                    "customer_key",
                    refunds.search_keys.SearchKey(default="", editable=False, max_length=100),
                ),
                (
                    "phone_key",
                    refunds.search_keys.SearchKey(default="", editable=False, max_length=100),
                ),
            ],
            options={
                "verbose_name": "order",
                "verbose_name_plural": "orders",
                "indexes": [
                    models.Index(fields=["order_key"], name="order_key"),
                    models.Index(fields=["customer_key"], name="customer_key"),
                    models.Index(fields=["phone_key"], name="phone_key"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("order_id",), name="order_id_is_unique")
                ],
            },
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.CharField(max_length=100, verbose_name="provider")),
                ("payment_id", models.CharField(max_length=100, verbose_name="payment")),
                (
                    "payment_key",
                    refunds.search_keys.SearchKey(default="", editable=False, max_length=100),
                ),
                ("label", models.CharField(blank=True, max_length=100, verbose_name="label")),
                ("amount", models.BigIntegerField(verbose_name="charged")),
                ("captured", models.BooleanField(default=True, verbose_name="captured")),
                ("promised", models.BigIntegerField(default=0, verbose_name="promised")),
                (
                    "accounted_outside",
                    models.BigIntegerField(default=0, verbose_name="refunded by others"),
                ),
                ("correctable", models.BooleanField(default=False)),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payments",
                        to="refunds.order",
                    ),
                ),
            ],
            options={
                "verbose_name": "payment",
                "verbose_name_plural": "payments",
            },
        ),
        migrations.CreateModel(
            name="OutsideRefund",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.CharField(max_length=100, verbose_name="provider")),
                ("provider_refund_id", models.CharField(max_length=200, verbose_name="refund id")),
                ("amount", models.BigIntegerField(verbose_name="amount")),
                ("failed", models.BooleanField(default=False, verbose_name="failed")),
                ("found_at", models.DateTimeField(verbose_name="found")),
                (
                    "payment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="outside_refunds",
                        to="refunds.payment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Refund",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reference", models.CharField(max_length=32, verbose_name="our reference")),
                ("amount", models.BigIntegerField(verbose_name="amount")),
                ("currency", models.CharField(max_length=3, verbose_name="currency")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("promised", "Promised"),
                            ("sent", "Sent"),
                            ("paid", "Confirmed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="promised",
                        max_length=12,
                        verbose_name="status",
                    ),
                ),
                ("promised_at", models.DateTimeField(verbose_name="promised")),
                ("due_by", models.DateTimeField(verbose_name="due by")),
                ("paid_at", models.DateTimeField(null=True, verbose_name="confirmed")),
                ("withdrawn_at", models.DateTimeField(null=True, verbose_name="withdrawn")),
                ("outside_not_ours", models.BigIntegerField(default=0)),
                (
                    "payment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="refunds",
                        to="refunds.payment",
                    ),
                ),
                (
                    "step",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="refund",
                        to="sagas.step",
                    ),
                ),
            ],
            options={
                "verbose_name": "refund",
                "verbose_name_plural": "refunds",
            },
        ),
        migrations.CreateModel(
            name="Repayment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("provider", "Provider"),
                            ("wallet", "Wallet"),
                            ("bank_transfer", "Bank transfer"),
                            ("someone_else", "Someone else's refund"),
                        ],
                        max_length=16,
                        verbose_name="method",
                    ),
                ),
                ("provider", models.CharField(blank=True, max_length=100, verbose_name="provider")),
                (
                    "provider_refund_id",
                    models.CharField(blank=True, max_length=200, verbose_name="refund id"),
                ),
                (
                    "refund_key",
                    refunds.search_keys.SearchKey(default="", editable=False, max_length=100),
                ),
                (
                    "bank_reference",
                    models.CharField(blank=True, max_length=200, verbose_name="bank's reference"),
                ),
                ("amount", models.BigIntegerField(verbose_name="amount")),
                ("recorded_at", models.DateTimeField(verbose_name="recorded")),
                ("paid_at", models.DateTimeField(null=True, verbose_name="confirmed")),
                ("failed_at", models.DateTimeField(null=True, verbose_name="failed")),
                (
                    "refund",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="repayments",
                        to="refunds.refund",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cancellation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("request", models.JSONField()),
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
                ("cancelled_at", models.DateTimeField(verbose_name="cancelled")),
                ("restaurant_id", models.CharField(max_length=100, verbose_name="restaurant")),
                ("food_total", models.BigIntegerField(verbose_name="food total")),
                (
                    "courier_id",
                    models.CharField(blank=True, max_length=100, verbose_name="courier"),
                ),
                ("courier_fee", models.BigIntegerField(verbose_name="courier's fee")),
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
                ("accruals_held", models.BooleanField(default=False, verbose_name="accruals held")),
                ("withdrawn_at", models.DateTimeField(null=True, verbose_name="withdrawn")),
                (
                    "saga",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cancellation",
                        to="sagas.saga",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cancellations",
                        to="refunds.order",
                    ),
                ),
            ],
            options={
                "verbose_name": "cancellation",
                "verbose_name_plural": "cancellations",
                "indexes": [
                    models.Index(fields=["cause", "saga"], name="cancellation_cause"),
                    models.Index(fields=["restaurant_id", "saga"], name="cancellation_restaurant"),
                    models.Index(
                        condition=models.Q(("accruals_held", True)),
                        fields=["id"],
                        name="cancellation_held",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("withdrawn_at", None)),
                        fields=("order",),
                        name="one_cancellation_per_order",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("courier_fee__gte", 0), ("food_total__gte", 0)),
                        name="cancellation_amounts_not_negative",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="PartialRefund",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("request_id", models.CharField(max_length=100)),
                ("request", models.JSONField()),
                (
                    "order",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="partial_refunds",
                        to="refunds.order",
                    ),
                ),
                (
                    "saga",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="partial_refund",
                        to="sagas.saga",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("order", "request_id"), name="request_id_is_unique"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(fields=["payment_key"], name="payment_key"),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.UniqueConstraint(
                fields=("payment_id", "provider"), name="payment_is_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="payment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("accounted_outside__gte", 0),
                    ("promised__gte", 0),
                    (
                        "amount__gte",
                        django.db.models.expressions.CombinedExpression(
                            models.F("promised"), "+", models.F("accounted_outside")
                        ),
                    ),
                ),
                name="payment_not_over_refunded",
            ),
        ),
        migrations.AddConstraint(
            model_name="outsiderefund",
            constraint=models.UniqueConstraint(
                fields=("payment", "provider", "provider_refund_id"),
                name="outside_refund_is_unique",
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(fields=["promised_at"], name="refund_promised"),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("paid_at__isnull", False)),
                fields=["paid_at"],
                name="refund_paid",
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("withdrawn_at__isnull", False)),
                fields=["withdrawn_at"],
                name="refund_withdrawn",
            ),
        ),
        migrations.AddIndex(
            model_name="refund",
            index=models.Index(
                condition=models.Q(("paid_at", None), ("withdrawn_at", None)),
                fields=["due_by"],
                name="refund_owed",
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.UniqueConstraint(
                condition=models.Q(("withdrawn_at", None)),
                fields=("reference",),
                name="reference_is_unique",
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="refund_is_positive"
            ),
        ),
        migrations.AddConstraint(
            model_name="refund",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("paid_at", None),
                        ("status__in", ["promised", "sent"]),
                        ("withdrawn_at", None),
                    ),
                    models.Q(
                        ("paid_at__isnull", False), ("status", "paid"), ("withdrawn_at", None)
                    ),
                    models.Q(
                        ("paid_at", None), ("status", "withdrawn"), ("withdrawn_at__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="refund_status_matches_times",
            ),
        ),
        migrations.AddIndex(
            model_name="repayment",
            index=models.Index(fields=["provider_refund_id"], name="repayment_provider_id"),
        ),
        migrations.AddIndex(
            model_name="repayment",
            index=models.Index(fields=["refund_key"], name="refund_key"),
        ),
        migrations.AddIndex(
            model_name="repayment",
            index=models.Index(
                condition=models.Q(("method", "someone_else")),
                fields=["refund"],
                name="repayment_by_others",
            ),
        ),
        migrations.AddIndex(
            model_name="repayment",
            index=models.Index(
                condition=models.Q(("paid_at__isnull", False)),
                fields=["paid_at"],
                name="repayment_paid",
            ),
        ),
        migrations.AddIndex(
            model_name="repayment",
            index=models.Index(
                condition=models.Q(("failed_at__isnull", False)),
                fields=["failed_at"],
                name="repayment_failed",
            ),
        ),
        migrations.AddConstraint(
            model_name="repayment",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("failed_at", None), models.Q(("method", "someone_else"), _negated=True)
                ),
                fields=("refund",),
                name="refund_is_paid_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="repayment",
            constraint=models.CheckConstraint(
                condition=models.Q(("amount__gt", 0)), name="repayment_is_positive"
            ),
        ),
    ]
