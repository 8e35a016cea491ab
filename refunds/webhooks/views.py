import logging

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from refunds.config import business
from refunds.providers.base import NotAuthentic
from refunds.providers.replies import describe
from refunds.webhooks import inbox
from sagas import clock

logger = logging.getLogger(__name__)


@csrf_exempt
@login_not_required
@require_POST
def receive(request: HttpRequest, name: str) -> HttpResponse:
    if (provider := business().providers.get(name)) is None:
        return HttpResponse("No such provider.", "text/plain", 404)
    now = clock.now()
    try:
        events = provider.read_webhook(request.headers, request.body, now)
    except NotAuthentic as doubt:
        logger.warning("A webhook for %s was turned away: %s", name, doubt)
        return HttpResponse("Not verified.", "text/plain", 401)
    except ValueError as error:
        # It would be no clearer the next time, and a failed delivery can hold up the others.
        logger.error("A webhook from %s cannot be read: %s", name, describe(error))
        events = []
    inbox.receive(name, events, now)
    return HttpResponse("[accepted]", "text/plain")  # Adyen's older webhooks need these words.
