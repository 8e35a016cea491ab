"""Numbers, times and lengths of time, in the reader's language and the company's time zone."""

from datetime import datetime, timedelta
from math import ceil

from babel.numbers import format_decimal
from django.utils import dateformat, timezone
from django.utils.translation import get_language, to_locale
from django.utils.translation import gettext as _


def number(value: int) -> str:
    return format_decimal(value, locale=to_locale(get_language() or "en"))


def moment(value: datetime | None) -> str:
    return dateformat.format(timezone.localtime(value), "j M Y, H:i") if value else "—"


def day(value: datetime) -> str:
    return dateformat.format(timezone.localtime(value), "j F Y")


def duration(value: timedelta | None) -> str:
    if value is None:
        return "—"
    minutes, seconds = divmod(max(ceil(value.total_seconds()), 0), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = {"days": days, "hours": hours, "minutes": minutes, "seconds": seconds}
    if days:
        return (_("%(days)s d %(hours)s h") if hours else _("%(days)s d")) % parts
    if hours:
        return (_("%(hours)s h %(minutes)s min") if minutes else _("%(hours)s h")) % parts
    return (_("%(minutes)s min") if minutes else _("%(seconds)s s")) % parts
