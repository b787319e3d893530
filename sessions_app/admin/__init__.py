from django.contrib import admin

from sessions_app.admin import prices, providers, tokens, users

__all__ = ["prices", "providers", "tokens", "users"]

admin.site.site_header = admin.site.site_title = "Ullage admin"
