from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

from django import template
from django.contrib.admin.views.main import PAGE_VAR, ChangeList

from refunds.console import formats
from refunds.money import format_money

register = template.Library()

register.filter("money", format_money)
register.filter("number", formats.number)
register.filter("moment", formats.moment)
register.filter("duration", formats.duration)


@register.filter
def scaled(bars: Sequence[Mapping[str, Any]]) -> list[tuple[Mapping[str, Any], int]]:
    """Each bar with its length, as a percentage of the longest."""
    longest = max((abs(bar["value"]) for bar in bars), default=0) or 1
    return [(bar, ceil(100 * abs(bar["value"]) / longest)) for bar in bars]


@register.simple_tag
def page_url(changelist: ChangeList, step: int) -> str:
    return changelist.get_query_string({PAGE_VAR: changelist.page_num + step})
