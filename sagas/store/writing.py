"""Changes to many steps in few statements."""

from collections import defaultdict
from typing import Any

from sagas.decisions import Progress
from sagas.models import Step

NO_LEASE = {"calling": "", "lease_token": None, "lease_until": None}


class StepWriter:
    """Sets new values on steps, and saves those that changed alike with one UPDATE.

    Most of a batch changes alike, and `bulk_update` would build a CASE for every column.
    """

    def __init__(self) -> None:
        self.groups: dict[tuple[tuple[str, Any], ...], list[int]] = defaultdict(list)

    def set(self, step: Step, progress: Progress, lease: dict[str, Any] = NO_LEASE) -> None:
        pairs = zip(Progress._fields, progress, step.progress, strict=True)
        changes = {name: new for name, new, old in pairs if new != old} | lease
        vars(step).update(changes)
        self.groups[tuple(changes.items())].append(step.pk)

    def save(self) -> None:
        for changes, ids in self.groups.items():
            Step.objects.filter(pk__in=ids).update(**dict(changes))
        self.groups.clear()


def write(step: Step, progress: Progress) -> None:
    writer = StepWriter()
    writer.set(step, progress)
    writer.save()
