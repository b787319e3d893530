from django.apps import AppConfig
from django.conf import settings

from ullage.probes import registry


class SessionsConfig(AppConfig):
    name = "sessions_app"
    verbose_name = "Ullage"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # These need the models. The running server adds its own listeners in `runtime`.
        from sessions_app.alerts.listener import raise_alerts
        from sessions_app.writing.writer import writer

        registry.add_plugins(settings.ULLAGE_PROBES)
        writer.transaction_listeners.append(raise_alerts)
