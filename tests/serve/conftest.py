import pytest

from tests.support.live import fresh_home


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return fresh_home(tmp_path / "home", monkeypatch)
