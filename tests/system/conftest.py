import pytest


@pytest.fixture(scope="session", autouse=True)
def single_threaded_torch():
    """Override the fixture that imports torch: these tests train in subprocesses."""
