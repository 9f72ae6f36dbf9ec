import pytest

from tests.support.plugins import write_examples_project, write_lexicon_project


@pytest.fixture
def examples_project(tmp_path):
    return write_examples_project(tmp_path / "examples_project")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_lexicon_project(tmp_path / "project")
