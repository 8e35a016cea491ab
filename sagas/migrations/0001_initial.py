import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Service",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="service")),
                ("paused_at", models.DateTimeField(null=True, verbose_name="paused")),
                ("next_call_at", models.DateTimeField(null=True)),
                ("calls_started", models.JSONField(default=dict)),
                ("failures", models.JSONField(default=dict)),
                ("failing_since", models.DateTimeField(null=True, verbose_name="failing since")),
                (
                    "failing_call",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("send", "Send"),
                            ("look", "Lookup"),
                            ("notice", "Notice from the provider"),
                            ("person", "Recorded by a person"),
                        ],
                        max_length=8,
                    ),
                ),
                ("failed_probes", models.IntegerField(default=0)),
                ("probe_at", models.DateTimeField(null=True, verbose_name="next probe")),
            ],
            options={
                "verbose_name": "service",
                "verbose_name_plural": "services",
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300, unique=True)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Saga",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40, verbose_name="kind")),
                ("subject", models.CharField(max_length=200, verbose_name="subject")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("undone", "Undone"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="running",
                        max_length=12,
                        verbose_name="state",
                    ),
                ),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("closed_at", models.DateTimeField(null=True, verbose_name="closed")),
            ],
            options={
                "verbose_name": "saga",
                "verbose_name_plural": "sagas",
                "indexes": [
                    models.Index(fields=["subject"], name="saga_subject"),
                    models.Index(
                        condition=models.Q(
                            ("state", "undone"), ("state", "withdrawn"), _connector="OR"
                        ),
                        fields=["state", "id"],
                        name="saga_not_completed",
                    ),
                    models.Index(fields=["started_at"], name="saga_started"),
                    models.Index(
                        condition=models.Q(("closed_at", None)),
                        fields=["started_at"],
                        name="saga_open",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("closed_at", None), ("state", "running")),
                            models.Q(
                                models.Q(("state", "running"), _negated=True),
                                ("closed_at__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="saga_closed_unless_running",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40, verbose_name="saga kind")),
                ("name", models.CharField(max_length=40, verbose_name="step")),
                ("service", models.CharField(max_length=100, verbose_name="service")),
                ("key", models.CharField(max_length=32, verbose_name="reference")),
                ("body", models.JSONField(verbose_name="body")),
                ("overdue_at", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Not done yet"),
                            ("unknown", "May have happened"),
                            ("accepted", "Accepted, not confirmed"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("compensated", "Compensated"),
                            ("skipped", "Skipped"),
                        ],
                        default="pending",
                        max_length=12,
                        verbose_name="state",
                    ),
                ),
                (
                    "attention",
                    models.CharField(
                        blank=True, max_length=40, verbose_name="needs a person because"
                    ),
                ),
                ("wake_at", models.DateTimeField(null=True, verbose_name="next wake-up")),
                ("attempts", models.IntegerField(default=0, verbose_name="attempts")),
                (
                    "last_error",
                    models.CharField(blank=True, max_length=200, verbose_name="last error"),
                ),
                ("attempts_spent", models.IntegerField(default=0)),
                ("budget_from", models.DateTimeField()),
                ("idle_looks", models.IntegerField(default=0)),
                ("key_serial", models.IntegerField(default=0)),
                ("key_spent", models.BooleanField(default=False)),
                ("key_used_at", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("doubted_at", models.DateTimeField(null=True)),
                ("looked_at", models.DateTimeField(null=True)),
                ("failed_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
                (
                    "calling",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("send", "Send"),
                            ("look", "Lookup"),
                            ("notice", "Notice from the provider"),
                            ("person", "Recorded by a person"),
                        ],
                        max_length=8,
                    ),
                ),
                ("lease_token", models.BigIntegerField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                (
                    "compensates",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="compensations",
                        to="sagas.step",
                    ),
                ),
                (
                    "saga",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="steps",
                        to="sagas.saga",
                    ),
                ),
            ],
            options={
                "verbose_name": "step",
                "verbose_name_plural": "steps",
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "call",
                    models.CharField(
                        choices=[
                            ("send", "Send"),
                            ("look", "Lookup"),
                            ("notice", "Notice from the provider"),
                            ("person", "Recorded by a person"),
                        ],
                        max_length=8,
                        verbose_name="call",
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("done", "Done"),
                            ("accepted", "Accepted, not confirmed"),
                            ("not_done", "Did not go through"),
                            ("unknown", "Outcome unknown"),
                            ("refused", "Refused"),
                            ("broken", "Our request or set-up is wrong"),
                            ("deferred", "Not possible yet"),
                            ("absent", "Not found there"),
                        ],
                        max_length=12,
                        verbose_name="outcome",
                    ),
                ),
                ("error", models.CharField(blank=True, max_length=200, verbose_name="error")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("recorded_at", models.DateTimeField(verbose_name="recorded")),
                ("late", models.BooleanField(default=False, verbose_name="came too late")),
                (
                    "step",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="history",
                        to="sagas.step",
                    ),
                ),
            ],
            options={
                "verbose_name": "attempt",
                "verbose_name_plural": "attempts",
            },
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(("lease_token__isnull", True), ("wake_at__isnull", False)),
                fields=["service", "wake_at", "id"],
                name="step_scheduled",
            ),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(("lease_token__isnull", False)),
                fields=["service"],
                name="step_leased",
            ),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(
                    ("state", "pending"),
                    ("state", "unknown"),
                    ("state", "accepted"),
                    ("attention__gt", ""),
                    _connector="OR",
                ),
                fields=["saga"],
                name="step_open",
            ),
        ),
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(("attention__gt", "")),
                fields=["attention", "service"],
                name="step_needs_person",
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("calling", ""), ("lease_token", None), ("lease_until", None)),
                    models.Q(
                        ("calling__gt", ""),
                        ("lease_until__isnull", False),
                        ("lease_token__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="step_lease_is_whole",
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state__in", ["unknown", "accepted"]), _negated=True),
                    ("wake_at__isnull", False),
                    ("attention__gt", ""),
                    _connector="OR",
                ),
                name="step_in_doubt_is_watched",
            ),
        ),
    ]
