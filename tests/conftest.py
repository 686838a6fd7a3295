import os
import shutil
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings
from sqlalchemy import create_engine, make_url

import core
from annotations.database import Database

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


def pytest_configure():
    """Each worker keeps to its own cores, or the libraries' waiting threads would spin on the other's."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: workers] or cores)


@pytest.fixture(autouse=True, scope="session")
def _private_data_folder(tmp_path_factory):
    os.environ["CAPTION_STUDIO_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def examples():
    return {path.stem: path for path in sorted((ROOT / "app" / "examples").glob("*.jpg"))}


@pytest.fixture(scope="session")
def studio():
    return core.load("studio", "cpu")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind. CI names a PostgreSQL server; elsewhere that half is skipped."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'studies.db'}"
        return
    if not (server := os.environ.get("CAPTION_STUDIO_TEST_POSTGRES")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs a URL in CAPTION_STUDIO_TEST_POSTGRES")
    url, schema = make_url(server).set(drivername="postgresql+psycopg"), f"test_{uuid4().hex}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        yield url.update_query_dict({"options": f"-csearch_path={schema}"}).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")
    engine.dispose()


@pytest.fixture
def database(database_url):
    opened = Database(database_url)
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def program():
    """Find a program, or skip the test. CI installs them all, so there a missing one is a failure."""

    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        return path or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on PATH")

    return find
