"""One chat message when a cause of trouble starts, and one when it clears."""

import html
from collections import Counter
from datetime import datetime, timedelta

from django.conf import settings
from django.utils.timezone import localtime
from django.utils.translation import gettext as _

from refunds.events.causes import LATE, Cause, stuck_by_cause
from refunds.events.config import SERVICE_PREFIX
from refunds.events.delivery import Message
from refunds.events.models import Incident
from refunds.reasons import describe
from sagas.models import Service
from sagas.states import Reason

# A cause that comes back within this time is the same incident.
CLEAR_AFTER = timedelta(minutes=1)
# Steps pass from one of these to the next during a single outage.
SAME_OUTAGE: dict[str, str] = {Reason.OUT_OF_ATTEMPTS: LATE, Reason.OUT_OF_TIME: LATE}


def update(now: datetime) -> list[Message]:
    """Brings the incidents up to date, and returns the news."""
    causes = _causes(now)
    known = {Cause(each.service, each.reason): each for each in Incident.objects.all()}
    lasting = [incident.pk for cause, incident in known.items() if cause in causes]
    Incident.objects.filter(pk__in=lasting).update(seen_at=now)

    news = []
    for cause in sorted(causes.keys() - known.keys()):
        Incident.objects.create(**cause._asdict(), started_at=now, seen_at=now)
        sentence = _("Started at %(start)s: %(cause)s. Stuck so far: %(count)s.")
        news.append(_message(sentence, cause, start=_time(now), count=causes[cause]))
    for cause, incident in known.items():
        if cause not in causes and now - incident.seen_at >= CLEAR_AFTER:
            incident.delete()
            sentence = _("Cleared at %(end)s: %(cause)s. It started at %(start)s.")
            news.append(_message(sentence, cause, start=_time(incident.started_at), end=_time(now)))
    return news


def _causes(now: datetime) -> Counter[Cause]:
    causes = stuck_by_cause(now, SAME_OUTAGE)
    # An open circuit is news well before anything behind it is stuck.
    for name in Service.objects.filter(failing_since__isnull=False).values_list("name", flat=True):
        causes[Cause(name, LATE)] += causes.pop(Cause(name, Reason.SETUP), 0)
    return Counter({c: n for c, n in causes.items() if not c.service.startswith(SERVICE_PREFIX)})


def _message(sentence: str, cause: Cause, **values: object) -> Message:
    why = _("Calls are failing or late") if cause.reason == LATE else describe(cause.reason)
    name = f"{why} ({cause.service})" if cause.service else why
    text = f"{sentence % {'cause': name, **values}} {settings.PUBLIC_URL}".strip()
    # Slack reads <...> as a link or a mention.
    return Message(name, {"text": html.escape(text, quote=False)})


def _time(moment: datetime) -> str:
    return f"{localtime(moment):%Y-%m-%d %H:%M}"
