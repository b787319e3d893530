from django.apps import AppConfig
from django.conf import settings
from django.contrib.auth.signals import user_logged_in
from django.db.models.signals import pre_delete, pre_save

from ullage.probes import registry


class SessionsConfig(AppConfig):
    name = "sessions_app"
    verbose_name = "Ullage"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        # These need the models. The running server adds its own listeners in `runtime`.
        from sessions_app import auditing
        from sessions_app.accounts import note_sign_in
        from sessions_app.alerts.listener import raise_alerts
        from sessions_app.deactivation import before_saving_user
        from sessions_app.ledger.rollups import before_deleting_user
        from sessions_app.writing.unseen import follow_turns
        from sessions_app.writing.writer import writer

        registry.add_plugins(settings.ULLAGE_PROBES)
        writer.transaction_listeners += [follow_turns, raise_alerts]
        user_logged_in.connect(note_sign_in)
        auditing.listen()
        pre_save.connect(before_saving_user, settings.AUTH_USER_MODEL)
        pre_delete.connect(before_deleting_user, settings.AUTH_USER_MODEL)
