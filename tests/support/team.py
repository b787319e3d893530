from django.contrib.auth.models import User

from sessions_app.models import Membership, Team


def person(name, *teams, leads=(), **fields):
    user = User.objects.create_user(name, **fields)
    for team in (*teams, *leads):
        found, _ = Team.objects.get_or_create(name=team)
        Membership.objects.create(team=found, user=user, is_lead=team in leads)
    return user


def cookie(client):
    return {"Cookie": f"ullage_session={client.cookies['ullage_session'].value}"}
