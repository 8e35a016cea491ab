from django.http import HttpRequest, JsonResponse


def healthz(request: HttpRequest) -> JsonResponse:
    """The web process can serve. It says nothing of the database or the workers."""
    return JsonResponse({"status": "ok"})
