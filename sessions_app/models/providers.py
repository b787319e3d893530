from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models, transaction
from django.utils import timezone

from sessions_app.core.urls import has_host
from sessions_app.db.locks import lock_writes
from ullage import wire
from ullage.probes import Endpoint, registry

HOSTED_DOMAINS = (
    "anthropic.com",
    "cerebras.ai",
    "deepseek.com",
    "fireworks.ai",
    "githubcopilot.com",
    "googleapis.com",
    "groq.com",
    "mistral.ai",
    "openai.azure.com",
    "openai.com",
    "openrouter.ai",
    "together.ai",
    "together.xyz",
    "x.ai",
)


def validate_kind(kind: str) -> None:
    if kind not in registry.kinds():
        raise ValidationError(f"{kind!r} is not one of {', '.join(registry.kinds())}.")


def validate_server_url(url: str) -> None:
    if not has_host(url, "http", "https") or not url.isprintable() or " " in url:
        raise ValidationError("Give the server's root, such as http://127.0.0.1:11434.")
    parts = urlsplit(url)
    if parts.username or parts.password or parts.query or parts.fragment:
        raise ValidationError("Leave out passwords and queries; name a key's variable instead.")


class Provider(models.Model):
    name = models.CharField(
        max_length=wire.MAX_NAME_LENGTH,
        unique=True,
        help_text="What sessions call this provider. Case is ignored.",
    )
    kind = models.CharField(max_length=100, default=registry.AUTO, validators=[validate_kind])
    url = models.CharField(
        "URL",
        max_length=500,
        validators=[validate_server_url],
        help_text="The server's root, with or without /v1.",
    )
    aliases = models.JSONField(default=list, blank=True)
    key_env = models.CharField(
        "key variable",
        max_length=100,
        blank=True,
        # The prefix keeps every other secret of the server from being sent to a URL.
        validators=[
            RegexValidator(
                r"^ULLAGE_KEY_\w+\Z",
                "Give the name of an environment variable that starts with ULLAGE_KEY_.",
            )
        ],
        help_text="The server's environment variable that holds the API key: ULLAGE_KEY_…",
    )
    revision = models.PositiveIntegerField(default=0, editable=False)
    detected_kind = models.CharField(max_length=100, blank=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Saving clears the cache, which also voids the probes in flight."""
        with transaction.atomic():
            lock_writes()
            stored = Provider.objects.filter(pk=self.pk).values_list("revision", flat=True).first()
            self.revision, self.detected_kind = (stored or 0) + 1, ""
            super().save(*args, **kwargs)
            self.entries.all().delete()
            Survey.objects.filter(provider=self).delete()

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            lock_writes()
            return super().delete(*args, **kwargs)

    def clean(self) -> None:
        for alias in self.aliases:
            if not 0 < len(alias) <= wire.MAX_NAME_LENGTH:
                raise ValidationError(f"An alias has 1 to {wire.MAX_NAME_LENGTH} characters.")
        for other in Provider.objects.exclude(pk=self.pk):
            if taken := other.names & self.names:
                raise ValidationError(f"The name {min(taken)!r} already belongs to {other.name}.")

    @property
    def names(self) -> set[str]:
        return {name.casefold() for name in (self.name, *self.aliases)}

    @property
    def effective_kind(self) -> str:
        return self.detected_kind or self.kind

    @property
    def self_hosted(self) -> bool:
        host = f".{urlsplit(self.url).hostname}"
        known_host = any(host.endswith(f".{domain}") for domain in HOSTED_DOMAINS)
        return not (known_host or registry.traits(self.effective_kind).hosted)

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(
            self.effective_kind, self.url, self.key_env, self.self_hosted, bool(self.detected_kind)
        )

    def override_for(self, model: str) -> "Override | None":
        wanted = self.canonical(model)
        return next((o for o in self.overrides.all() if self.canonical(o.model) == wanted), None)

    def canonical(self, model: str) -> str:
        """Equal for all the spellings of one model."""
        return registry.traits(self.effective_kind).canonical(model)


class Override(models.Model):
    provider = models.ForeignKey(Provider, models.CASCADE, related_name="overrides")
    model = models.CharField(max_length=wire.MAX_NAME_LENGTH)
    tokens = models.PositiveIntegerField(
        validators=[MinValueValidator(1), MaxValueValidator(wire.MAX_TOKENS)]
    )
    reason = models.CharField(max_length=300)
    author = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "model"], name="one_override")]

    def __str__(self) -> str:
        return f"{self.provider} {self.model}: {self.tokens:,}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic():
            super().save(*args, **kwargs)
            self._log(self.tokens, f"Set by {self.author or 'an admin'}: {self.reason}")

    def withdraw(self, by: User) -> None:
        with transaction.atomic():
            self._log(None, f"Removed by {by}")
            self.delete()

    def _log(self, tokens: int | None, note: str) -> None:
        self.provider.changes.create(
            model=self.model, at=timezone.now(), origin="override", tokens=tokens, note=note
        )


class Survey(models.Model):
    """Every model that a provider offered when it was last asked. Sessions never rely on it."""

    provider = models.OneToOneField(Provider, models.CASCADE, related_name="survey")
    at = models.DateTimeField()
    error = models.TextField(blank=True)
    answers = models.JSONField(default=dict)
    answered_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"models of {self.provider}"
