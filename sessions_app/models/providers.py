from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models, transaction
from django.forms import model_to_dict
from django.utils import timezone

from sessions_app.db.locks import lock_writes
from sessions_app.models.limits import LimitChange, ProviderStatus
from sessions_app.models.sessions import RECENT, Session
from ullage import wire
from ullage.probes import Endpoint, registry
from ullage.urls import has_host

FIRST_CHECK = timedelta(seconds=15)
"""By then, a session's probe or the listing of its models has often made a check needless."""
UNLINKED_AT_ONCE = 500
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


def _unlink(rows: "models.QuerySet[Any]", field: str) -> None:
    """In short transactions, so that other writers get their turns."""
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), UNLINKED_AT_ONCE):
        with transaction.atomic():
            lock_writes()
            some = rows.model.objects.filter(pk__in=ids[start : start + UNLINKED_AT_ONCE])
            some.update(**{field: None})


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
    sources = models.JSONField(default=list, blank=True, help_text="Empty for all.")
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
        """Only an edit that can change the answers clears the cache and voids probes in flight."""
        if earlier := Provider.objects.filter(pk=self.pk).first():
            self._keep_former_name(earlier.name)
            if not self._answers_like(earlier):
                self._release_silent_sessions()
        with transaction.atomic():
            lock_writes()
            stored = Provider.objects.filter(pk=self.pk).first() or Provider()
            answers_alike = self._answers_like(stored)
            self.revision = stored.revision + (not answers_alike)
            is_recognised = self._is_same_server_as(stored) and self.kind == registry.AUTO
            self.detected_kind = stored.detected_kind if is_recognised else ""
            if answers_alike and model_to_dict(self) == model_to_dict(stored):
                return  # Any save starts repricing again.
            super().save(*args, **kwargs)
            if not answers_alike:
                self.entries.all().delete()
                Survey.objects.filter(provider=self).delete()
                ProviderStatus.objects.filter(provider=self).delete()
                ProviderStatus.objects.create(provider=self, due_at=timezone.now() + FIRST_CHECK)

    def clear_cache(self) -> None:
        """Also voids the probes in flight. The list of models, the kind and the status stay."""
        self._release_silent_sessions()
        with transaction.atomic():
            lock_writes()
            Provider.objects.filter(pk=self.pk).update(revision=models.F("revision") + 1)
            self.entries.all().delete()

    def _release_silent_sessions(self) -> None:
        """Deleting the entries would unlink them too, but all in one long transaction."""
        bound = Session.objects.filter(limit_entry__provider=self)
        _unlink(bound.filter(updated_at__lt=timezone.now() - RECENT), "limit_entry")

    def _answers_like(self, stored: "Provider") -> bool:
        return self._is_same_server_as(stored) and self.key_env == stored.key_env

    def _is_same_server_as(self, stored: "Provider") -> bool:
        is_same_kind = self.kind in (stored.kind, stored.effective_kind)
        return bool(stored.pk) and is_same_kind and self.endpoint.root == stored.endpoint.root

    def _keep_former_name(self, former: str) -> None:
        """As an alias, if any session knows the provider by it: its limit and prices hang on it."""
        if former.casefold() not in self.names:
            used = Session.objects.values_list("provider", flat=True).distinct()
            if former.casefold() in map(str.casefold, used):
                self.aliases = [*self.aliases, former]

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        self._release_silent_sessions()
        _unlink(self.corrections.all(), "provider")
        with transaction.atomic():
            lock_writes()
            return super().delete(*args, **kwargs)

    def clean(self) -> None:
        for alias in self.aliases:
            if not 0 < len(alias) <= wire.MAX_NAME_LENGTH:
                raise ValidationError(f"An alias has 1 to {wire.MAX_NAME_LENGTH} characters.")
        if not all(0 < len(source) <= wire.MAX_NAME_LENGTH for source in self.sources):
            raise ValidationError(f"A source has 1 to {wire.MAX_NAME_LENGTH} characters.")
        for other in Provider.objects.exclude(pk=self.pk):
            if taken := other.names & self.names:
                raise ValidationError(f"The name {min(taken)!r} already belongs to {other.name}.")

    @property
    def names(self) -> set[str]:
        return {name.casefold() for name in (self.name, *self.aliases)}

    def serves(self, source: str) -> bool:
        """Whether it is the server that sessions from this machine mean by its name."""
        return not self.sources or source.casefold() in map(str.casefold, self.sources)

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
        """The newest, if several spellings have one."""
        wanted = self.canonical(model)
        named = (o for o in self.overrides.all() if self.canonical(o.model) == wanted)
        return max(named, key=lambda override: override.updated_at, default=None)

    def canonical(self, model: str) -> str:
        """Equal for all the spellings of one model."""
        return registry.canonical(self.effective_kind, model)

    def cache_key(self, model: str) -> str:
        return registry.cache_key(self.effective_kind, model)

    def history_of(self, model: str) -> "models.QuerySet[LimitChange]":
        wanted, names = self.canonical(model), self.changes.values_list("model", flat=True)
        spellings = [name for name in names.distinct() if self.canonical(name) == wanted]
        return self.changes.filter(model__in=spellings)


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
            self._delete_other_spellings()
            self._log(self.tokens, f"Set by {self.author or 'an admin'}: {self.reason}")

    def withdraw(self, by: User) -> None:
        with transaction.atomic():
            self._log(None, f"Removed by {by}")
            self._delete_other_spellings()
            self.delete()

    def _delete_other_spellings(self) -> None:
        canonical = self.provider.canonical
        for other in Override.objects.filter(provider=self.provider).exclude(pk=self.pk):
            if canonical(other.model) == canonical(self.model):
                other.delete()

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
