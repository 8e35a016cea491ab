"""Finance counts in whole days of the configured time zone."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone


class Span(NamedTuple):
    """From `start`, up to but not including `end`."""

    start: datetime
    end: datetime

    def holds(self, field: str) -> Q:
        return Q(**{f"{field}__gte": self.start, f"{field}__lt": self.end})


def day_of(moment: datetime, zone: tzinfo | None = None) -> date:
    return moment.astimezone(zone or timezone.get_default_timezone()).date()


def start_of(day: date, zone: tzinfo | None = None) -> datetime:
    return datetime.combine(day, time.min, zone or timezone.get_default_timezone())


def span_of(first_day: date, last_day: date, zone: tzinfo | None = None) -> Span:
    return Span(start_of(first_day, zone), start_of(last_day + timedelta(days=1), zone))


def just_after(now: datetime) -> datetime:
    """The end of a span that takes in all that has happened."""
    return now + timedelta(microseconds=1)
