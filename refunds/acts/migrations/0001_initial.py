import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("sagas", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Act",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("operation", models.CharField(max_length=40, verbose_name="act")),
                ("target", models.CharField(max_length=200)),
                ("subject", models.CharField(max_length=200, verbose_name="subject")),
                ("params", models.JSONField(default=dict)),
                ("facts", models.JSONField(default=dict)),
                ("result", models.JSONField(default=dict)),
                ("token", models.UUIDField(unique=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting for approval"),
                            ("done", "Done"),
                            ("rejected", "Rejected"),
                            ("taken_back", "Taken back"),
                            ("void", "Void: things had changed"),
                        ],
                        max_length=12,
                        verbose_name="state",
                    ),
                ),
                ("reason", models.TextField(verbose_name="reason")),
                ("requested_at", models.DateTimeField(db_index=True, verbose_name="requested")),
                ("decision_note", models.TextField(blank=True, verbose_name="approver's note")),
                ("decided_at", models.DateTimeField(null=True, verbose_name="decided")),
                (
                    "actor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="acts",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="by",
                    ),
                ),
                (
                    "approver",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decided_acts",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="approver",
                    ),
                ),
                (
                    "saga",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="acts",
                        to="sagas.saga",
                    ),
                ),
            ],
            options={
                "verbose_name": "manual act",
                "verbose_name_plural": "manual acts",
                "permissions": [
                    ("support", "Can look up orders, add notes and escalate"),
                    ("operate", "Can resolve stuck sagas"),
                    ("approve", "Can approve other people's requests"),
                    ("finance", "Can keep the ledger, close statements and reconcile"),
                ],
                "default_permissions": (),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("approver", models.F("actor")), _negated=True),
                        name="nobody_approves_own_act",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("state", "waiting")),
                        fields=("operation", "target"),
                        name="one_waiting_request_per_target",
                    ),
                ],
            },
        ),
    ]
