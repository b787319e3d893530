import re

from tests.support.forms import browser, filled


def test_a_repeat_that_reaches_another_process_gets_the_same_answer(machine, redis):
    one, other = machine().start(), machine().start()
    client = browser(one, one.run("login-link").stdout.strip())

    def secrets():
        form = filled(client, "/connect/", name="t", scope="ingest")
        pages = (client.post(f"{server.url}/connect/", data=form) for server in (one, other))
        return {re.search(r"ullage_[\w-]{43}", page.text)[0] for page in pages}

    assert len(secrets()) == 1
    redis.stop()
    assert len(secrets()) == 2
