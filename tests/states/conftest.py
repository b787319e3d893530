import pytest

from tests.support import terminals


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("ULLAGE_HOME", str(tmp_path / "ullage"))
    for name in ("ULLAGE_URL", "ULLAGE_TOKEN", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """For each agent and source, what was delivered when."""
    folder, found = tmp_path_factory.mktemp("recorded"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ULLAGE_HOME", str(folder))
        for agent in terminals.SAMPLES:
            found[agent] = {
                "hooks": terminals.from_hooks(agent),
                "transcripts": terminals.from_transcripts(agent, folder / agent),
            }
        found["claude-code"]["registry"] = terminals.from_registry(folder / "config")
    return found
