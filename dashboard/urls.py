from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path
from django.views.generic import RedirectView

from sessions_app.api import api
from sessions_app.views import accounts, otlp, providers, sessions

urlpatterns = [
    path("", sessions.board, name="board"),
    path("sessions/<int:pk>/", sessions.session, name="session"),
    path("providers/", providers.overview, name="providers"),
    path("providers/add/", providers.edit, name="provider-add"),
    path("providers/<int:pk>/", providers.detail, name="provider"),
    path("providers/<int:pk>/edit/", providers.edit, name="provider-edit"),
    path("providers/<int:pk>/remove/", providers.remove, name="provider-remove"),
    path("providers/<int:pk>/probe/", providers.probe, name="provider-probe"),
    path("providers/<int:pk>/clear/", providers.clear_cache, name="provider-clear"),
    path("providers/<int:pk>/alias/", providers.add_alias, name="provider-alias"),
    path("providers/<int:pk>/model/", providers.model, name="model"),
    path("providers/<int:pk>/model/probe/", providers.probe_model, name="model-probe"),
    path("login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("login/link/", accounts.LinkSignIn.as_view(), name="login-link"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", accounts.password, name="password"),
    path("healthz", accounts.health),
    path("favicon.ico", RedirectView.as_view(url="/static/icon.svg")),
    path("v1/traces", otlp.traces),
    path("v1/logs", otlp.logs),
    path("v1/metrics", otlp.metrics),
    path("api/v1/", api.urls),
    path("admin/", admin.site.urls),
]
