import shutil

import pytest

import holdover
from judges import plant


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    return holdover.run(plant(folder / "logs", range(12)), folder / "store", workers=1).path


@pytest.fixture
def store(planted, home):
    """Twelve planted sessions, with 48 decisions and 48 reasons among 144 sentences."""
    return shutil.copytree(planted, home / "store")
