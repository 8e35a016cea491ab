"""Mounted inside the admin site, which signs people in. Each view checks its own permission."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path

from refunds.console.views import acting, approvals, bulk, stuck, support
from refunds.operations.services import Pause, Resume

VIEWS: list[tuple[str, Callable[..., Any], str]] = [
    ("search/", support.search, "search"),
    ("queue/", stuck.stuck_queue, "queue"),
    ("queue/cause/", stuck.one_cause, "cause"),
    ("queue/cause/<slug:name>/", bulk.CauseView.as_view(), "act_on_cause"),
    ("approvals/", approvals.approvals, "approvals"),
    ("approvals/<int:pk>/", approvals.decide, "decide"),
    ("do/filter/<slug:name>/", bulk.FilterView.as_view(), "act_on_filter"),
    ("do/withdraw/", bulk.WithdrawView.as_view(), "withdraw"),
    ("do/step/<int:target>/<slug:name>/", acting.StepView.as_view(), "act_on_step"),
    ("do/refund/<int:target>/", acting.RefundPartView.as_view(), "refund_part"),
    ("do/pause/<path:target>/", acting.ServiceView.as_view(operation=Pause()), "pause"),
    ("do/resume/<path:target>/", acting.ServiceView.as_view(operation=Resume()), "resume"),
]


def patterns(guard: Callable[[Any], Any]) -> list[URLPattern]:
    return [path(route, guard(view), name=name) for route, view, name in VIEWS]
