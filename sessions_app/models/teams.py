from django.contrib.auth.models import User
from django.db import models

MAX_TEAM_NAME = 100


class Team(models.Model):
    name = models.CharField(max_length=MAX_TEAM_NAME, unique=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    """It outlives a member's removal, so that their past usage stays in the team's totals."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    is_lead = models.BooleanField(default=False)
    from_claim = models.BooleanField(default=False, help_text="Single sign-on keeps it current.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"


def leads_of(user_id: int) -> models.Q:
    """Picks the users who lead a team that this one is in."""
    teams = Membership.objects.filter(user=user_id).values("team")
    return models.Q(pk__in=Membership.objects.filter(team__in=teams, is_lead=True).values("user"))


class Identity(models.Model):
    """Who a user is to a single sign-on provider."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_identity_a_user"),
        ]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"
