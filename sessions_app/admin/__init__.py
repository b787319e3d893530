from django.contrib import admin

from sessions_app.admin import providers, tokens

__all__ = ["providers", "tokens"]

admin.site.site_header = admin.site.site_title = "Ullage admin"
