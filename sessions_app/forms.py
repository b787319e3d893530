from typing import Any

from django import forms

from sessions_app.limits.probes import registry
from sessions_app.models import Budget, Override, Provider


class NameListField(forms.CharField):
    """A list of names, typed with commas between them."""

    def prepare_value(self, value: object) -> object:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: object) -> list[str]:
        names = (name.strip() for name in super().clean(value).split(","))
        return list(dict.fromkeys(filter(None, names)))


class ProviderForm(forms.ModelForm[Provider]):
    kind = forms.ChoiceField(
        choices=lambda: [(kind, kind) for kind in registry.kinds()],
        initial=registry.AUTO,
        help_text="With auto, Ullage recognises the server from its replies.",
    )
    aliases = NameListField(
        required=False, help_text="Other names that sessions use for it, with commas between."
    )

    class Meta:
        model = Provider
        fields = ["name", "url", "kind", "aliases", "key_env"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"label_suffix": "", **kwargs})


class BudgetForm(forms.ModelForm[Budget]):
    class Meta:
        model = Budget
        fields = ["tokens", "cost", "currency"]


class OverrideForm(forms.ModelForm[Override]):
    class Meta:
        model = Override
        fields = ["tokens", "reason"]
        labels = {"tokens": "Limit in tokens"}
