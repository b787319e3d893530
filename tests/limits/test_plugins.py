import subprocess
import sys

from sessions_app.models import LimitEntry, Provider
from tests.support import event, eventually
from tests.support.processes import from_scratch

PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "acme-probes"
version = "1"

[project.entry-points."ullage.probes"]
acme = "acme_probes:Acme"
raises = "acme_probes:Raises"
blocks = "acme_probes:Blocks"
broken = "no_such_module:Probe"
"""
SOURCE = """
import time
from sessions_app.limits.probes import Answer, Figure, Probe

class Acme(Probe):
    async def limit(self, server, model):
        window = await server.get(f"/window/{server.in_path(model)}", int)
        return Answer(served=Figure(window, "/window"))

    async def recognises(self, server):
        return await server.get("/acme", bool)

class Raises(Probe):
    async def limit(self, server, model):
        raise SystemExit("gave up")

class Blocks(Probe):
    async def limit(self, server, model):
        time.sleep(600)

    async def recognises(self, server):
        time.sleep(600)
"""


def install_plugin(folder):
    project = folder / "acme"
    (project / "acme_probes").mkdir(parents=True)
    (project / "pyproject.toml").write_text(PROJECT)
    (project / "acme_probes" / "__init__.py").write_text(SOURCE)
    offline = ["--no-index", "--no-build-isolation", "--no-deps"]
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        *offline,
        "--target",
        folder / "site",
        project,
    ]
    subprocess.run(install, check=True, capture_output=True)
    return str(folder / "site")


def test_an_installed_package_adds_probes_and_bad_ones_harm_nothing(
    unstarted_server, api_for, admin, mock_provider, tmp_path
):
    server, api = unstarted_server, api_for(admin)
    server.launch = from_scratch  # Only a new interpreter reads PYTHONPATH.
    server.env["PYTHONPATH"] = install_plugin(tmp_path)
    server.env["ULLAGE_PROBES"] = "dotted=acme_probes.Acme"
    server.start()
    url = mock_provider({"/window/m": 7777, "/acme": True}).url
    assert server.run("provider", "add", "acme", "--kind", "acme", "--url", url).returncode == 0
    for kind in ("blocks", "raises", "broken", "dotted", "auto"):
        Provider.objects.create(name=kind, kind=kind, url=url)
    api.send(*(event("open", p.name, provider=p.name, model="m") for p in Provider.objects.all()))

    for name in ("acme", "dotted"):
        assert api.settled(name)["limit"]["tokens"] == 7777
    assert api.session("blocks")["limit"]["pending"]
    assert api.settled("auto")["limit"]["tokens"] == 7777
    eventually(lambda: not LimitEntry.objects.filter(probed_at=None).exists())
    errors = dict(LimitEntry.objects.values_list("provider__name", "error"))
    assert errors["blocks"] == "no complete answer within 5 s"
    assert "gave up" in errors["raises"]
    assert "failed to load: ModuleNotFoundError" in errors["broken"]
