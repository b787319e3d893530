from typing import cast

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import URLPattern, path
from django.views.generic import RedirectView

from sessions_app.api import api, metrics
from sessions_app.ingest import otlp
from sessions_app.views import (
    accounts,
    alerts,
    audit_log,
    budgets,
    connect,
    joining,
    machines,
    members,
    own_alerts,
    own_data,
    prices,
    providers,
    quotas,
    senders,
    sessions,
    sso,
    usage,
)

api_urls = api.urls
for route in api_urls[0]:
    login_not_required(cast(URLPattern, route).callback)  # The API does its own checking.

urlpatterns = [
    path("", sessions.board, name="board"),
    path("sessions/<int:pk>/", sessions.session, name="session"),
    path("sessions/<int:pk>/contents/", sessions.contents, name="session-contents"),
    path("sessions/<int:pk>/rename/", sessions.rename, name="session-rename"),
    path("sessions/<int:pk>/archive/", sessions.archive, name="session-archive"),
    path("sessions/<int:pk>/delete/", sessions.delete, name="session-delete"),
    path("sessions/<int:pk>/seen/", sessions.seen, name="session-seen"),
    path("watchers/<int:pk>/dismiss/", senders.dismiss_watcher, name="watcher-dismiss"),
    path("refusals/<int:pk>/dismiss/", senders.dismiss_refusal, name="refusal-dismiss"),
    path("usage/", usage.usage, name="usage"),
    path("quotas/", quotas.quotas, name="quotas"),
    path("quotas/<int:pk>/forget/", quotas.forget, name="quota-forget"),
    path("prices/", prices.prices, name="prices"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/rules/", alerts.save_rules, name="alert-rules"),
    path("alerts/destinations/", alerts.add_destination, name="destination-add"),
    path("alerts/destinations/<int:pk>/test/", alerts.test_destination, name="destination-test"),
    path(
        "alerts/destinations/<int:pk>/remove/", alerts.remove_destination, name="destination-remove"
    ),
    path("alerts/own/rules/", own_alerts.save_rules, name="own-rules"),
    path("alerts/own/schedule/", own_alerts.save_schedule, name="own-schedule"),
    path("alerts/own/destinations/", own_alerts.add_destination, name="own-destination-add"),
    path(
        "alerts/own/destinations/<int:pk>/test/",
        own_alerts.test_destination,
        name="own-destination-test",
    ),
    path(
        "alerts/own/destinations/<int:pk>/remove/",
        own_alerts.remove_destination,
        name="own-destination-remove",
    ),
    path("budgets/", budgets.budgets, name="budgets"),
    path("budgets/<int:pk>/remove/", budgets.remove, name="budget-remove"),
    path("machines/", machines.machines, name="machines"),
    path("machines/approve/", joining.approve, name="machine-approve"),
    path("machines/tokens/<int:pk>/revoke/", machines.revoke, name="machine-revoke"),
    path("api/join/start", joining.start),
    path("api/join/collect", joining.collect),
    path("me/", own_data.own_data, name="own-data"),
    path("me/delete/", own_data.delete, name="own-data-delete"),
    path("audit/", audit_log.audit_log, name="audit"),
    path("connect/", connect.connect, name="connect"),
    path("connect/tokens/<int:pk>/revoke/", connect.revoke, name="token-revoke"),
    path("members/", members.members, name="members"),
    path("members/<int:pk>/", members.member, name="member"),
    path("members/<int:pk>/remove/", members.remove, name="member-remove"),
    path("members/teams/", members.add_team, name="team-add"),
    path("members/teams/<int:pk>/remove/", members.remove_team, name="team-remove"),
    path("members/invitations/<int:pk>/withdraw/", members.withdraw, name="invitation-withdraw"),
    path("join/<slug:secret>/", members.join, name="join"),
    path("metrics", metrics.metrics),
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
    path("login/sso/", sso.start, name="sso"),
    path("login/sso/callback/", sso.callback, name="sso-callback"),
    path("logout/", login_not_required(LogoutView.as_view()), name="logout"),
    path("password/", accounts.password, name="password"),
    path("healthz", accounts.health),
    path("favicon.ico", login_not_required(RedirectView.as_view(url="/static/icon.svg"))),
    path("v1/traces", otlp.traces),
    path("v1/logs", otlp.logs),
    path("v1/metrics", otlp.metrics),
    path("api/v1/", api_urls),
    path("admin/password_change/", RedirectView.as_view(pattern_name="password")),
    path("admin/login/", accounts.admin_login),
    path("admin/", admin.site.urls),
]
