from django.urls import path

from refunds.api import views
from refunds.compensation.api import Accruals

urlpatterns = [
    path("cancellations", views.Cancellations.as_view()),
    path("cancellations/batch", views.CancellationBatch.as_view()),
    path("refunds", views.Refunds.as_view()),
    path("orders/<path:order_id>", views.Orders.as_view()),
    path("accruals", Accruals.as_view()),
]
