from django.urls import path

from refunds.webhooks import views

urlpatterns = [path("<str:name>", views.receive, name="webhook")]
