import sys

import pytest

from tests.support.laptop import Laptop


@pytest.fixture
def bare_laptop(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["pytest"])
    (folder := tmp_path / "laptop").mkdir()
    return Laptop(folder)


@pytest.fixture
def laptop(bare_laptop):
    return bare_laptop.with_agents()
