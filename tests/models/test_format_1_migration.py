import importlib
import json
import shutil
from pathlib import Path

import pytest

from harness.models import format_1_migration as migration
from harness.models.serialization import METADATA_FILE, load_predictor
from tests.support.models import write_tagger

ARCHIVE = Path(__file__).parents[1] / "fixtures/tagger-source-c7dabcd.tar.xz"
IMPORTS = "import numpy as np\nfrom harness import Batch, BiLSTM, Network, Vocabulary\n"


def migrate_source(source):
    return migration.migrate_sources({"model.py": source})["model.py"]


def test_released_tagger_with_renamed_names_gives_the_same_confidences(tmp_path):
    """Never regenerate the archive: c7dabcd wrote both the tagger and expected.json."""
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    tagger = load_predictor(tmp_path, trust_code=True)
    (tmp_path / "copy").mkdir()
    write_tagger(tagger, tmp_path / "copy")
    for loaded in (tagger, load_predictor(tmp_path / "copy", trust_code=True)):
        assert loaded.tag(expected["sentences"]) == expected["tags"]
        confidences = loaded.confidences(expected["sentences"])
        assert confidences == [pytest.approx(row, abs=1e-4) for row in expected["confidences"]]


def test_tagger_with_checksums_is_not_migrated(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path, filter="data")
    metadata = json.loads((tmp_path / METADATA_FILE).read_bytes())
    metadata["code"]["sha256"] = {}
    (tmp_path / METADATA_FILE).write_text(json.dumps(metadata))
    with pytest.raises(ModuleNotFoundError, match=r"harness\.models\.encoding"):
        load_predictor(tmp_path, trust_code=True)


def test_every_target_of_the_tables_exists():
    for module in migration.MOVED_MODULES.values():
        importlib.import_module(f"harness.{module}")
    for old_module, names in migration.MOVED_NAMES.items():
        for old_name in names:
            module, name = migration.migrate_name(f"harness.{old_module}", old_name)
            assert hasattr(importlib.import_module(module), name), (module, name)


@pytest.mark.parametrize(
    "source",
    [
        "from harness.models.encoding import Batch as value",
        "from harness.models.encoding import *\nvalue = Batch",
        "from harness.models import encoding\nvalue = encoding.Batch",
        "import harness.models.encoding\nvalue = harness.models.encoding.Batch",
        "import harness.models.encoding as module\nvalue = module.Batch",
    ],
)
def test_every_form_of_import_is_migrated(source):
    exec(migrate_source(source), namespace := {})
    assert namespace["value"] is importlib.import_module("harness").Batch


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(x): return x.positions()", "x.enumerate_positions()"),
        ("def f(x: Batch): return x.take(0).spellings.take(0)", "spellings.select_sequences(0)"),
        ("def scores(self, x, task): return x.take(0)", "x.select_sentences(0)"),
        ("def f(self): return self.settings.rate(epochs_done=1)", "rate(elapsed_epochs=1)"),
        ("def f(self): return self.crf('upos').loss(0, 0)", "compute_loss(0, 0)"),
        (
            "class N(Network):\n def f(self): return self.v.names()\n"
            " def __init__(self, vocabulary): self.v = vocabulary",
            "self.v.to_names()",
        ),
    ],
)
def test_attribute_of_an_evident_receiver_is_renamed(source, expected):
    assert expected in migrate_source(IMPORTS + source)


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x.take(0), x.names, x.rate, x.of(1), x.loss, np.take(x, 0)",
        "def f(x: Batch): return x.word_ids.take(0), x.sentences.values.take(0), x.spellings",
        "def f(x: Batch):\n x = x.word_ids\n return x.take(0)",
        "def f(x: Batch): return lambda x: x.take(0)",
        "def f(x: Batch): return [x.take(0) for x in x.vectors]",
        "def f(x): return x.positions\nclass Table:\n positions = 3",
        "def f(x):\n x.register_buffer('firsts', 0)\n return x.firsts",
        "def rows(heads): pass\nrows(heads=1)",
    ],
)
def test_attribute_of_another_object_is_not_renamed(source):
    assert migrate_source(IMPORTS + source) == IMPORTS + source


def test_attribute_that_another_source_defines_is_not_renamed():
    sources = {"a.py": "def f(x): return x.distinct()", "b.py": "class B:\n def distinct(s): pass"}
    assert migration.migrate_sources(sources) == sources


def test_overriding_method_is_called_by_its_current_name():
    source = (
        "from harness.models.layers.crf import CRF\n"
        "class Shifted(CRF):\n"
        " def best_paths(self, emissions, offsets):\n"
        "  return super().best_paths(emissions, offsets) + 5\n"
        "import numpy, torch\n"
        "labels = Shifted(1).decode_labels(torch.zeros(2, 1), numpy.array([0, 2]))"
    )
    exec(migrate_source(source), namespace := {})
    assert namespace["labels"].tolist() == [5, 5]
