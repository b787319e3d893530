"""Single sign-on by OpenID Connect, through mozilla-django-oidc."""
