import os
import signal
import socket
from pathlib import Path

import pytest

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.tracking.backends import migrations

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Run the slowest file first, so that the parallel workers finish together."""
    items.sort(key=lambda item: item.path.name != "test_run_grid.py")


@pytest.fixture(scope="session", autouse=True)
def offline_environment(tmp_path_factory):
    """Point downloads at a loopback port that refuses them, and use a temporary cache."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("HARNESS_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("HARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session", autouse=True)
def single_threaded_torch():
    """Use one thread, as a job does. The threads of parallel tests would otherwise busy-wait."""
    # Imported here, because the system tests override this fixture and need no torch.
    from harness.training.devices import configure_torch
    from harness.training.seeding import set_seed

    configure_torch()
    set_seed(0)


@pytest.fixture(scope="session", autouse=True)
def cached_store_schema():
    """Run MLflow's migrations, which take over a second, for the first new store only."""
    apply_migrations, schema = migrations._apply_migrations, None

    def apply_or_restore(connection):
        nonlocal schema
        if migrations.read_revision(connection):
            apply_migrations(connection)
        elif schema:
            connection.deserialize(schema)
        else:
            apply_migrations(connection)
            schema = connection.serialize()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migrations, "_apply_migrations", apply_or_restore)
        yield


@pytest.fixture(scope="session")
def english():
    return Corpus(find_files(Path(__file__).parents[1] / "tasks/sample/english.conllu"))


@pytest.fixture(scope="session")
def real_data():
    if "HARNESS_TEST_DATA" not in os.environ:
        pytest.skip("set HARNESS_TEST_DATA to a directory with UD treebanks under ud/")
    return Path(os.environ["HARNESS_TEST_DATA"])
