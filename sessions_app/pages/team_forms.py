from typing import Any

from django import forms
from django.contrib.auth.models import User

from sessions_app.db.folding import fold
from sessions_app.models import JoinRequest, Team


class JoinForm(forms.ModelForm[JoinRequest]):
    class Meta:
        model = JoinRequest
        fields = ["source", "version"]


class TeamForm(forms.ModelForm[Team]):
    class Meta:
        model = Team
        fields = ["name"]
        labels = {"name": "New team"}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Team.objects.filter(name__folded=fold(name)).exists():
            raise forms.ValidationError("There is a team of this name already.")
        return name


class MemberForm(forms.Form):
    """A member's role, and their place in each team."""

    role = forms.ChoiceField(choices=[("member", "Member"), ("staff", "Staff")])

    def __init__(self, member: User, data: Any = None) -> None:
        super().__init__(data, initial={"role": "staff" if member.is_staff else "member"})
        self.teams = {f"team-{team.pk}": team for team in Team.objects.all()}
        places = {one.team_id: one for one in member.memberships.all()}
        for name, team in self.teams.items():
            place = places.get(team.pk)
            self.fields[name] = forms.ChoiceField(
                label=f"In {team}",
                choices=[("", "No"), ("member", "As a member"), ("lead", "As a lead")],
                initial=place and ("lead" if place.is_lead else "member"),
                required=False,
                help_text="Single sign-on keeps them in this team."
                if place and place.from_claim
                else "",
            )

    def places(self) -> dict[Team, str]:
        """Not for a team that was made after the form was shown."""
        return {
            team: self.cleaned_data[name] for name, team in self.teams.items() if name in self.data
        }
