import re

import httpx


def browser(server, link=None):
    client = httpx.Client(
        base_url=server.url,
        transport=httpx.HTTPTransport(verify=False),
        follow_redirects=True,
        trust_env=False,
        timeout=30,
    )
    if link:
        client.get(link)
    return client


def filled(client, path, **fields):
    """A form of that page, as a browser would send it."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1]
    return {"csrfmiddlewaretoken": token, **fields}
