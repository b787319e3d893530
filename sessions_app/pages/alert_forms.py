"""A member's own rules, hours and destinations."""

from typing import Any

from django import forms

from sessions_app.alerts import allowed_destinations
from sessions_app.models import AlertSchedule, Destination, OwnRules
from sessions_app.pages.forms import AlertRulesForm, DestinationForm, ZoneField

MOST_DESTINATIONS = 10


class OwnRulesForm(forms.ModelForm[OwnRules]):
    class Meta:
        model = OwnRules
        fields = [name for name in AlertRulesForm.Meta.fields if name != "provider"]


class ScheduleForm(forms.ModelForm[AlertSchedule]):
    zone = ZoneField()

    class Meta:
        model = AlertSchedule
        fields = ["quiet_from", "quiet_until", "zone", "weekly_summary"]
        widgets = dict.fromkeys(fields[:2], forms.TimeInput({"type": "time"}, "%H:%M"))

    def clean(self) -> dict[str, Any]:
        start, end = (self.cleaned_data.get(name) for name in ("quiet_from", "quiet_until"))
        if not self.errors and ((start is None) != (end is None) or (start and start == end)):
            raise forms.ValidationError("Quiet hours need two different times, or neither.")
        return self.cleaned_data


class OwnDestinationForm(DestinationForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        listed = ", ".join(allowed_destinations.allowed())
        self.fields["url"].help_text = f"This server allows: {listed}."

    def clean_url(self) -> str:
        if refusal := allowed_destinations.refusal(self.cleaned_data["url"]):
            raise forms.ValidationError(refusal)
        return super().clean_url()

    def clean(self) -> dict[str, Any]:
        if Destination.objects.filter(owner=self.instance.owner).count() >= MOST_DESTINATIONS:
            raise forms.ValidationError(f"You have {MOST_DESTINATIONS} already. Remove one first.")
        return self.cleaned_data
