import pytest

from tests.support.cli import TWO_EPOCHS, capture_stdout
from tests.support.helpers import write_treebank


@pytest.fixture(scope="package")
def treebank(tmp_path_factory):
    return write_treebank(tmp_path_factory.mktemp("project") / "bank", train=20, dev=3, test=5)


@pytest.fixture(scope="package")
def tagger_directory(treebank):
    directory = treebank.parent / "tagger"
    capture_stdout("train", treebank, "--task", "upos", "--save", directory, *TWO_EPOCHS)
    return directory
