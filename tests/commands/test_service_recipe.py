"""The systemd unit in the manual: systemd reads it, and its command and settings serve."""

import configparser
import re
import shlex
import subprocess
from pathlib import Path

import httpx

from tests.support import ULLAGE, program
from tests.support.server import Server

MANUAL = Path(__file__).parents[2] / "docs" / "operating.md"


def test_the_unit_is_valid_and_serves_behind_a_proxy(tmp_path):
    text = re.search(r"```ini\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    text = text.replace("/opt/ullage/bin/ullage", ULLAGE).replace("/var/lib", str(tmp_path))
    (unit := tmp_path / "ullage.service").write_text(text)
    verify = [program("systemd-analyze"), "verify", "--man=no", "--recursive-errors=no", unit]
    checked = subprocess.run(verify, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert (checked.returncode, "ullage.service" in checked.stderr) == (0, False), checked.stderr

    (parsed := configparser.ConfigParser()).read_string(text)
    service = parsed["Service"]
    server = Server(
        tmp_path, **dict(pair.split("=") for pair in shlex.split(service["Environment"]))
    )
    _, command, *options = shlex.split(service["ExecStart"])
    assert command == "serve"
    try:
        server.start(*options)
        proxied = {"Host": "ullage.example.com", "X-Forwarded-Proto": "https"}
        path = server.link.removeprefix("https://ullage.example.com")
        reply = httpx.get(server.url + path, headers=proxied, trust_env=False)
        assert (reply.status_code, "Secure" in reply.headers["set-cookie"]) == (302, True)
    finally:
        server.stop()
    assert (server.process.poll(), (tmp_path / "ullage" / "ullage.sqlite3").exists()) == (0, True)
