import json
from dataclasses import replace

import pytest

from harness.errors import UserError
from harness.models.model_spec import ModelSpec
from harness.models.serialization import METADATA_FILE, load_predictor
from harness.models.settings import Settings
from harness.plugins.input_files import read_input_file
from harness.plugins.source_collection import collect_class
from harness.tracking.taggers import find_damaged_file
from harness.training.trainer import TaggerSpec, Trainer
from tests.support.models import write_tagger

SOURCE = """\
from pathlib import Path
import torch
from harness import Network

class Gazetteer(Network):
    def __init__(self, vocabulary, settings, word_size, *, nouns: Path):
        super().__init__(vocabulary, settings, word_size)
        self.nouns = nouns.read_text().split()
        self.table = torch.nn.Embedding(2, self.label_counts[0])

    def scores(self, batch, task):
        flags = [int(word in self.nouns) for words in batch.words for word in words]
        return self.table(torch.tensor(flags))
"""
SOURCE_FILE, DATA_FILE = "code.models.gazetteer.py", "data.0.nouns.txt"


@pytest.fixture
def directory(tmp_path, english):
    """A saved tagger with a data file, in a package whose `__init__.py` is empty."""
    for name in ("models", "tagger"):
        (tmp_path / name).mkdir()
    (tmp_path / "models/__init__.py").touch()
    (tmp_path / "models/gazetteer.py").write_text(SOURCE)
    (tmp_path / "nouns.txt").write_text("dog cat\n")
    reference = replace(
        collect_class(f"{tmp_path}/models/gazetteer.py:Gazetteer"),
        options={"nouns": read_input_file(tmp_path / "nouns.txt")},
    )
    model = ModelSpec(name=reference.name, class_reference=reference, version=1, vector_size=2)
    spec = TaggerSpec(model=model, settings=Settings(epochs=1), seed=1, vectors=None)
    data = {"upos": english.get_examples("train", "upos")[:2]}
    write_tagger(Trainer(spec, data, "cpu").fit(dev=[]), tmp_path / "tagger")
    return tmp_path / "tagger"


def assert_damage_is_detected(directory, name, content):
    assert find_damaged_file(directory) is None
    load_predictor(directory, trust_code=True)
    if content is None:
        (directory / name).unlink()
    else:
        (directory / name).write_text(content)
    assert find_damaged_file(directory) == directory / name
    with pytest.raises(UserError, match=f"is corrupt: {name}"):
        load_predictor(directory, trust_code=True)


@pytest.mark.parametrize("content", [None, "", "dog cow\n"])
def test_damaged_data_file_is_detected(directory, content):
    assert_damage_is_detected(directory, DATA_FILE, content)


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("content", [None, "", SOURCE[:-9]], ids=["missing", "empty", "truncated"])
def test_damaged_source_is_detected(directory, content, has_checksums):
    if not has_checksums:
        metadata = json.loads((directory / METADATA_FILE).read_bytes())
        del metadata["code"]["sha256"]
        (directory / METADATA_FILE).write_text(json.dumps(metadata))
    assert_damage_is_detected(directory, SOURCE_FILE, content)


def test_edited_source_loads_with_a_warning_but_is_not_a_finished_cell(directory, caplog):
    (directory / SOURCE_FILE).write_text(SOURCE.replace(".split()", ".upper().split()"))
    assert load_predictor(directory, trust_code=True).network.nouns == ["DOG", "CAT"]
    assert f"{SOURCE_FILE} has changed" in caplog.text
    assert find_damaged_file(directory) == directory / SOURCE_FILE
