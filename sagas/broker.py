"""A django-q2 broker that always has a drain task on offer.

A task that queued its own successor would stop for good when one link was lost, and multiply when
one was redelivered. These tasks have no row, so there is nothing to lose or redeliver.
"""

import logging
import time
import uuid

from django.db import Error, connection
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.signing import SignedPackage

logger = logging.getLogger(__name__)


class DrainBroker(ORM):  # type: ignore[misc]
    def dequeue(self) -> list[tuple[int | None, str]]:
        try:
            queued = super().dequeue() or []
        except Error as error:
            # Left to django-q2, this would put the cluster to sleep for ten seconds.
            logger.debug("The task queue is out of reach: %s", error)
            connection.close()
            time.sleep(0.25)
            queued = []
        name = uuid.uuid4().hex
        drain = {
            "id": name,
            "name": name,
            "func": "sagas.tasks.drain",
            "args": (),
            "kwargs": {},
            "started": timezone.now(),
            "save": False,
        }
        return [*queued, (None, SignedPackage.dumps(drain))]
