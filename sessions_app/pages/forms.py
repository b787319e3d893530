from datetime import UTC, date, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

from sessions_app.alerts import apprise_client
from sessions_app.core import currencies
from sessions_app.ledger import budgets
from sessions_app.models import (
    AlertKind,
    AlertRules,
    Budget,
    Destination,
    Invitation,
    Override,
    Provider,
    Token,
)
from sessions_app.pages import zones
from sessions_app.pages.spending import PERIODS
from ullage.probes import registry
from ullage.wire import MAX_TITLE_LENGTH


class NameListField(forms.CharField):
    """A list of names, typed with commas between them."""

    def prepare_value(self, value: object) -> object:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: object) -> list[str]:
        names = (name.strip() for name in super().clean(value).split(","))
        return list(dict.fromkeys(filter(None, names)))


class ZoneField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"label": "Time zone", "help_text": "Such as Europe/Paris.", **options})

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            if value:
                zones.named(value)
        except ValueError as error:
            raise forms.ValidationError(f"This {error}.") from None


class ProviderForm(forms.ModelForm[Provider]):
    kind = forms.ChoiceField(
        choices=lambda: [(kind, kind) for kind in registry.kinds()],
        initial=registry.AUTO,
        help_text="With auto, Ullage recognises the server from its replies.",
    )
    aliases = NameListField(
        required=False, help_text="Other names that sessions use for it, with commas between."
    )

    sources = NameListField(
        label="Only for these sources",
        required=False,
        help_text="The machines whose sessions use it, with commas between. Empty for all.",
    )

    class Meta:
        model = Provider
        fields = ["name", "url", "kind", "aliases", "sources", "key_env"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"label_suffix": "", **kwargs})


class BudgetForm(forms.ModelForm[Budget]):
    class Meta:
        model = Budget
        fields = ["tokens", "cost", "currency"]

    def clean_currency(self) -> str:
        currency, cost = self.cleaned_data["currency"], self.cleaned_data.get("cost")
        currency = currencies.standard(currency)
        session = getattr(self.instance, "session", None)
        if session and (refusal := budgets.refusal(session, cost, currency)):
            self.add_error(None, f"Not saved. {refusal}")
        return currency


class OverrideForm(forms.ModelForm[Override]):
    class Meta:
        model = Override
        fields = ["tokens", "reason"]
        labels = {"tokens": "Limit in tokens"}


class MomentForm(forms.Form):
    at = forms.DateTimeField(
        validators=[
            MinValueValidator(datetime(1970, 1, 1, tzinfo=UTC)),
            MaxValueValidator(datetime(9999, 1, 1, tzinfo=UTC)),
        ]
    )


class RenameForm(forms.Form):
    title = forms.CharField(required=False, max_length=MAX_TITLE_LENGTH)


class SeenForm(forms.Form):
    finished_at = forms.DateTimeField(required=False)


class TokenForm(forms.ModelForm[Token]):
    class Meta:
        model = Token
        fields = ["name", "scope"]
        help_texts = {"name": ""}
        widgets = {"name": forms.TextInput({"placeholder": "laptop"})}


class InvitationForm(forms.ModelForm[Invitation]):
    class Meta:
        model = Invitation
        fields = ["note", "as_staff"]


class AlertRulesForm(forms.ModelForm[AlertRules]):
    class Meta:
        model = AlertRules
        fields = [
            "fill_percent",
            "waiting_seconds",
            "long_turn_seconds",
            "cold_cost",
            "quota_percent",
            "quota",
            "disputed",
            "overflow",
            "provider",
            "budget",
        ]


class DestinationForm(forms.ModelForm[Destination]):
    kinds = forms.MultipleChoiceField(
        label="Only these alerts",
        choices=[choice for choice in AlertKind.choices if choice[0] != AlertKind.TEST],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    class Meta:
        model = Destination
        fields = ["name", "url", "kinds"]
        widgets = {"url": forms.TextInput({"autocomplete": "off"})}
        help_texts = {"url": apprise_client.EXAMPLES}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        others = Destination.objects.filter(owner=self.instance.owner).exclude(pk=self.instance.pk)
        if others.filter(name=name).exists():
            raise forms.ValidationError("A destination with this name already exists.")
        return name

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        self.instance.shown_url = apprise_client.shown_url(url)
        return url


def _day() -> forms.DateField:
    bounds = [MinValueValidator(date(1971, 1, 1)), MaxValueValidator(date(2200, 1, 1))]
    return forms.DateField(required=False, validators=bounds)


class PeriodForm(forms.Form):
    period = forms.ChoiceField(choices=PERIODS, required=False)
    first = _day()
    last = _day()

    def clean(self) -> dict[str, Any]:
        days = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if days[0] and days[1] and days[0] > days[1]:
            raise forms.ValidationError("The first day comes after the last.")
        return self.cleaned_data
