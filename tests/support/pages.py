import html

from django.test import Client
from django.utils.html import strip_tags


def signed_in(user):
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    return client


def words_on(path, user):
    reply = signed_in(user).get(path)
    assert reply.status_code == 200
    return " ".join(html.unescape(strip_tags(reply.text)).split())
