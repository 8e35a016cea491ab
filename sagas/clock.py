"""The one clock that all hosts share."""

from datetime import datetime

from django.db import DEFAULT_DB_ALIAS
from django.db.models.functions import Now
from django.db.models.sql import Query


def now() -> datetime:
    """The database's time, so that a skewed host cannot shorten a lease or a settle window."""
    query = Query(None)
    query.add_annotation(Now(), "now")
    [[moment]] = query.get_compiler(DEFAULT_DB_ALIAS).results_iter()
    assert isinstance(moment, datetime)
    return moment
