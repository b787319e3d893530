import pytest

from ullage import Reporter


@pytest.fixture
def reporter(server, api, tmp_path):
    with Reporter(server.url, api.token, "laptop", home=tmp_path / "sender") as reporter:
        yield reporter


@pytest.fixture
def requests_of(api, reporter):
    """How many own, inherited and nested requests a session has, once all is delivered."""

    def count(name):
        assert reporter.flush()
        usage = api.session(name)["usage"]
        return tuple(usage[whose]["requests"] for whose in ("own", "inherited", "nested"))

    return count


@pytest.fixture
def set_budget(api, reporter):
    def put(name, **caps):
        assert reporter.flush()
        api.http.put(f"/sessions/{api.session(name)['id']}/budget", json=caps).raise_for_status()

    return put
