"""Admin lists that change nothing, and stay quick on tables of any size."""

from functools import cached_property
from typing import Any, ClassVar

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import capfirst


def badge(word: object, tone: str = "") -> str:
    return format_html('<span class="badge {}">{}</span>', tone, word)


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Counts only a little way past the page that was asked for."""

    LOOK_AHEAD = 1000

    def __init__(self, rows: Any, per_page: int, page: int) -> None:
        super().__init__(rows, per_page)
        self.rows, self.cap = rows, (page - 1) * per_page + self.LOOK_AHEAD

    @cached_property
    def count(self) -> int:
        return int(self.rows.order_by().values("pk")[: self.cap].count())

    @property
    def has_more(self) -> bool:
        return self.count == self.cap


class ReadOnlyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Shown to whoever has one of `permissions`. Superusers cannot edit here either."""

    permissions: ClassVar[tuple[str, ...]] = ()

    actions = None
    empty_value_display = "—"
    list_per_page = 50
    list_max_show_all = 0
    ordering = ("-pk",)
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    # Sorting by a column with no index reads the whole table.
    sortable_by = ()

    def get_paginator(
        self, request: HttpRequest, queryset: Any, per_page: int, *args: Any, **kwargs: Any
    ) -> CappedPaginator:
        page = request.GET.get("p", "")
        number = int(page) if page.isdecimal() and len(page) < 9 else 1
        return CappedPaginator(queryset, per_page, max(number, 1))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        context = {"title": capfirst(self.opts.verbose_name_plural)} | (extra_context or {})
        return super().changelist_view(request, context)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return any(map(request.user.has_perm, self.permissions))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
