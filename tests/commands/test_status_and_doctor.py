import json

from tests.support import event, reading
from tests.support.server import Server
from ullage import Reporter


def elsewhere(server, tmp_path, token, url=None):
    (folder := tmp_path / "laptop").mkdir(exist_ok=True)
    return Server(folder, ULLAGE_URL=url or server.url, ULLAGE_TOKEN=token, ULLAGE_SOURCE="laptop")


def test_status_prints_the_board_in_its_order_here_or_from_afar(
    server, api, api_for, admin, tmp_path
):
    api.send(event("open", "w", project="[red]\x1b[2Jshop"), event("state", "w", state="waiting"))
    api.send(
        *(
            reading(used, 1000, "calm", cost={"amount": 1.5, "currency": "USD"})
            for used in (100, 200, 300, 400)
        )
    )
    strip, _, first, second = server.run("status").stdout.splitlines()
    assert strip == "1 waiting on you · 0 near the limit · 0 disputed · $1.50 today"
    assert first.split()[:2] == ["[red]?[2Jshop", "laptop"]
    assert " ".join(second.split()).startswith(
        "calm laptop idle ███▏░░░░ 40% 400 / 1K agent 5–6 turns $1.50"
    )

    afar = elsewhere(server, tmp_path, api_for(admin, "read").token).run("status", "--json")
    assert (
        json.loads(afar.stdout)
        == json.loads(server.run("status", "--json").stdout)
        == api.get("/board")
    )
    refused = elsewhere(server, tmp_path, api_for(admin, "ingest").token).run("status")
    assert (refused.returncode, refused.stderr) == (1, "Error: the token needs the read scope\n")


def test_doctor_names_each_reason_for_not_showing_up(
    server, api, api_for, admin, tmp_path, mock_provider
):
    (tmp_path / "empty").mkdir()
    for machine, status, reason in [
        (Server(tmp_path / "empty"), 1, "No server has run from"),
        (
            elsewhere(server, tmp_path, api.token, "http://127.0.0.1:1"),
            1,
            "cannot reach http://127.0.0.1:1",
        ),
        (elsewhere(server, tmp_path, api.token, "nonsense"), 1, "cannot reach nonsense"),
        (elsewhere(server, tmp_path, api.token, mock_provider({}).url), 1, "not as Ullage does"),
        (elsewhere(server, tmp_path, "ullage_…"), 1, "copy it again"),
        (elsewhere(server, tmp_path, "wrong"), 1, "unknown or revoked"),
        (elsewhere(server, tmp_path, api_for(admin, "read").token), 1, "may only read"),
        (elsewhere(server, tmp_path, api.token), 0, "No session has come from laptop"),
    ]:
        result = machine.run("doctor")
        assert (result.returncode, result.stderr) == (status, "")
        assert reason in result.stdout
    api.send(reading(1, at="2026-01-01T00:00:00Z"))
    assert "over a day old" in machine.run("doctor").stdout
    api.send(reading(2))
    assert "Sessions from laptop on the board: 1." in machine.run("doctor").stdout


def test_doctor_sees_a_proxy_without_websockets_a_spool_and_unwatched_transcripts(
    server, api, tmp_path, mock_provider
):
    proxy = mock_provider({"/api/v1/sender": api.get("/sender")})
    machine = elsewhere(server, tmp_path, api.token, proxy.url)
    (machine.folder / ".codex" / "sessions").mkdir(parents=True)
    with Reporter(proxy.url, api.token, home=machine.home) as reporter:
        reporter.open("s")
    said = machine.run("doctor").stdout
    for finding in (
        "must pass Upgrade",
        "waiting in the spool: 1.",
        ".codex/sessions. Run `ullage watch`",
    ):
        assert finding in said


def test_status_marks_where_the_agent_compacts(server, api):
    api.send(event("open", agent="claude-code"), reading(50_000, 200_000))
    *_, row, legend = server.run("status").stdout.splitlines()
    assert "██░░░░┃░ 25% 50K / 200K agent 117K tokens" in " ".join(row.split())
    assert legend == "┃ marks where the agent compacts."
