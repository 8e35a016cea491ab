import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from math import ceil
from typing import Any

from django import template
from django.contrib.admin.views.main import PAGE_VAR, ChangeList

from refunds.console import describing, formats, story
from refunds.money import format_money

register = template.Library()

register.filter("money", format_money)
register.filter("number", formats.number)
register.filter("moment", formats.moment)
register.filter("duration", formats.duration)
register.filter("kind_label", story.kind_label)
register.filter("step_label", story.step_label)
register.filter("state_label", story.state_label)
register.filter("trouble", story.trouble)
register.filter("act_label", describing.label_of)


@register.filter
def tone(state: str) -> str:
    return story.STATE_TONES.get(state, "")


@register.filter
def before(moment: datetime, now: datetime) -> str:
    return formats.duration(now - moment)


@register.filter
def dial(phone: str) -> str:
    """A link that can only ever dial, whatever the caller sent as a number."""
    return "tel:" + re.sub(r"[^0-9+]", "", phone)


@register.filter
def scaled(bars: Sequence[Mapping[str, Any]]) -> list[tuple[Mapping[str, Any], int]]:
    """Each bar with its length, as a percentage of the longest."""
    longest = max((abs(bar["value"]) for bar in bars), default=0) or 1
    return [(bar, ceil(100 * abs(bar["value"]) / longest)) for bar in bars]


@register.simple_tag
def page_url(changelist: ChangeList, step: int) -> str:
    return changelist.get_query_string({PAGE_VAR: changelist.page_num + step})
