from collections.abc import Iterator

from django.db.models import Exists, OuterRef

from refunds.providers.base import RemoteStatus
from refunds.webhooks.models import Notice, Result


def surplus_refunds() -> Iterator[str]:
    came_back = Notice.objects.filter(
        provider=OuterRef("provider"), refund_id=OuterRef("refund_id"), status=RemoteStatus.FAILED
    )
    for notice in Notice.objects.filter(~Exists(came_back), result=Result.SURPLUS).iterator():
        yield (
            f"payment {notice.payment_id}: {notice.provider} made refund {notice.refund_id} of "
            f"{notice.amount} for {notice.reference}, which was settled in another way"
        )
