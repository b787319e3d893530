import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from sessions_app.management.access import token
from sessions_app.management.providers import provider
from sessions_app.models import Provider, Token
from tests.support.provider import vllm_models
from tests.support.server import Server

URL = "http://127.0.0.1:1"


def run(command, line):
    return CliRunner().invoke(command, line)


def test_manage_py_runs_ullages_commands_before_any_serve(tmp_path):
    manage = [sys.executable, Path(__file__).parents[2] / "manage.py"]
    arguments = ["token", "create", "ci", "--scope", "ingest"]
    made = subprocess.run([*manage, *arguments], env=Server(tmp_path).env, capture_output=True)
    assert made.stdout.startswith(b"ullage_")
    assert made.stdout.count(b"\n") == 1


def test_a_token_belongs_to_the_named_user(member):
    secret = run(token, "create ci --scope read --user member").stdout.strip()
    assert Token.objects.find(secret).user == member
    assert (
        "no active user named 'nobody'" in run(token, "create ci --scope read --user nobody").stderr
    )


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (f"add x --url {URL} --kind olama", "'olama' is not one of auto, anthropic"),
        ("add x --url localhost:11434", "Give the server's root"),
        ("add x --url http://me:secret@127.0.0.1", "Leave out passwords"),
        (f"add x --url {URL} --key-env AWS_SECRET", "starts with ULLAGE_KEY_"),
        (f"add BOX --url {URL}", "'box' already belongs to local"),
        ("remove nobody", "no provider is named 'nobody'"),
        ("probe local", "local: cannot connect"),
    ],
)
def test_provider_commands_name_what_is_wrong(admin, line, error):
    assert run(provider, f"add local --url {URL} --alias box").exit_code == 0
    result = run(provider, line)
    assert (result.exit_code, Provider.objects.count()) == (1, 1)
    assert error in result.stderr
    assert "secret" not in result.stderr.lower()


def test_probe_and_list_show_what_the_server_said(admin, mock_provider):
    url = mock_provider({"/v1/models": vllm_models(a=258_400, b=1000)}).url
    run(provider, f"add local --url {url}")
    assert "not probed yet" in run(provider, "list").stdout
    assert (
        "a      258,400  -           /v1/models max_model_len"
        in run(provider, "probe local").stdout
    )
    assert "258,400" not in run(provider, "probe local b").stdout
    listed = run(provider, "list").stdout.splitlines()[-1].split()
    assert (listed[:6], listed[-1]) == (["local", "vllm", url, "-", "-", "ok"], "ago")
    edited = Provider.objects.get()
    edited.save()
    assert "not probed yet" not in run(provider, "list").stdout
    edited.key_env = "ULLAGE_KEY_LOCAL"
    edited.save()
    assert "not probed yet" in run(provider, "list").stdout
