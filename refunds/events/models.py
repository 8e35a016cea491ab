"""What the sweep remembers, so that it says each thing once."""

from django.db import models

from sagas.models import Saga


class Sweep(models.Model):
    """A single row. Its lock is the turn to sweep."""

    due_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"due at {self.due_at}"


class AnnouncedSaga(models.Model):
    """An open saga whose `saga.stuck` event has been written."""

    # Without a constraint, whose check would wait for the worker that is recording the saga.
    saga = models.OneToOneField(
        Saga, models.DO_NOTHING, primary_key=True, db_constraint=False, related_name="announced"
    )

    def __str__(self) -> str:
        return str(self.saga)


class Incident(models.Model):
    """A cause of trouble that has been announced and has not cleared."""

    service = models.CharField(max_length=100, blank=True)
    reason = models.CharField(max_length=40)
    started_at = models.DateTimeField()
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["service", "reason"], name="one_incident_per_cause")
        ]

    def __str__(self) -> str:
        return f"{self.service}: {self.reason}"
