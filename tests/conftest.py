import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import core

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True, scope="session")
def _private_data_folder(tmp_path_factory):
    os.environ["CAPTION_STUDIO_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def examples():
    return {path.stem: path for path in sorted((ROOT / "app" / "examples").glob("*.jpg"))}


@pytest.fixture(scope="session")
def studio():
    return core.load("studio", "cpu")


@pytest.fixture(scope="session")
def program():
    """Find a program, or skip the test. CI installs them all, so there a missing one is a failure."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        return path or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on PATH")

    return find
