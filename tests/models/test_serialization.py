import itertools
import json
import shutil
from pathlib import Path

import pytest

from harness.errors import UserError
from harness.models.built_in import MODELS
from harness.models.model_spec import ModelSpec
from harness.models.serialization import LATEST_FORMAT, METADATA_FILE, WEIGHTS_FILE, load_predictor
from harness.models.settings import Settings
from harness.plugins.source_collection import collect_class
from harness.training.trainer import TaggerSpec, Trainer
from tests.support.encoders import build_pretrained_model, write_encoder
from tests.support.models import (
    EDGE_CASE_SENTENCES,
    build_word_vectors,
    parametrize_device,
    write_tagger,
)

TESTS_DIRECTORY = Path(__file__).parents[1]
SETTINGS = Settings(epochs=2, learning_rate=0.003, label_smoothing=0)


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """Use an empty cache, because other tests index identical copies of the encoder."""
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))


def build_model(name, directory):
    if name in ("pretrained", "fine-tuned"):
        encoder_directory = write_encoder(directory / "encoder")
        return build_pretrained_model(encoder_directory, fine_tune=name == "fine-tuned")
    if name == "pretrained-crf":
        return build_pretrained_model(write_encoder(directory / "encoder"), name)
    if name == "user-defined":
        reference = collect_class(f"{TESTS_DIRECTORY.parent}/examples/window_model.py:WindowTagger")
        return ModelSpec(name=reference.name, class_reference=reference, version=1, vector_size=8)
    return MODELS[name]


def save_tagger(directory, corpus, name="ncrf", device="cpu", with_vectors=False):
    data = {task: corpus.get_examples("train", task)[:12] for task in ("upos", "deprel")}
    model = build_model(name, directory)
    text = [*data["upos"], *corpus.test_text]
    vectors = build_word_vectors(text) if model.needs_vectors or with_vectors else None
    spec = TaggerSpec(model=model, settings=SETTINGS, seed=1, vectors=vectors)
    tagger = Trainer(spec, data, device).fit(dev=[])
    write_tagger(tagger, directory)
    return tagger


def update_metadata(directory, changes):
    path = directory / METADATA_FILE
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@parametrize_device
@pytest.mark.parametrize(
    ("name", "with_vectors"),
    [
        *itertools.product([*MODELS, "fine-tuned", "user-defined"], [False]),
        ("lan", True),
        ("hybrid-crf", True),
        ("pretrained", True),
    ],
)
def test_loaded_tagger_gives_the_same_tags_in_any_batch(
    tmp_path, english, name, with_vectors, device
):
    tagger = save_tagger(tmp_path, english, name, device, with_vectors)
    loaded = load_predictor(tmp_path, device, trust_code=name == "user-defined")
    sentences = [*(example.words for example in english.test_text), *EDGE_CASE_SENTENCES]
    expected = tagger.tag(sentences)
    assert len({tag for tags in expected for tag in tags}) > 1
    assert loaded.confidences(sentences) == tagger.confidences(sentences)
    assert loaded.tag(sentences) == expected
    assert loaded.tag(sentences[::-1]) == expected[::-1]
    assert [loaded.tag([words])[0] for words in sentences] == expected


def test_loader_reads_format_1(tmp_path):
    """Never regenerate the archive: it represents the taggers that users have saved."""
    archive = TESTS_DIRECTORY / "fixtures/tagger-format-1.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    tags = load_predictor(tmp_path).tag([["The", "dog", "walked", "."], ["She", "jumped", "."]])
    assert tags == [["DET", "NOUN", "VERB", "PUNCT"], ["PRON", "VERB", "PUNCT"]]


@pytest.mark.parametrize(
    ("name", "statement", "base_class"),
    [
        ("hier-bilstm", "from harness.models.hier_bilstm import HierBiLSTM", "HierBiLSTM"),
        ("lan", "import harness.models.lan", "harness.models.lan.LAN"),
        ("ncrf", "from harness.models import ncrf", "ncrf.NCRF"),
        ("residual-crf", "import harness.models.residual_crf as module", "module.ResidualCRF"),
        ("pretrained", "from harness.models.pretrained import Pretrained", "Pretrained"),
    ],
)
def test_loader_migrates_format_1_imports_of_built_in_networks(
    tmp_path, english, name, statement, base_class
):
    tagger = save_tagger(tmp_path, english, name)
    (tmp_path / "code.custom.py").write_text(f"{statement}\nclass Custom({base_class}): pass\n")
    code = {"location": "custom:Custom", "files": ["custom.py"], "options": {}}
    update_metadata(tmp_path, {"format": 1, "model": "Custom", "code": code})
    loaded = load_predictor(tmp_path, trust_code=True)
    assert type(loaded.network).__name__ == "Custom"
    assert loaded.confidences(EDGE_CASE_SENTENCES) == tagger.confidences(EDGE_CASE_SENTENCES)


def test_loader_runs_user_defined_code_only_with_trust_code(tmp_path, english):
    save_tagger(tmp_path, english, "user-defined")
    marker_file = tmp_path / "executed"
    with (tmp_path / "code.window_model.py").open("a") as file:
        file.write(f"open({str(marker_file)!r}, 'w').close()\n")
    with pytest.raises(UserError, match="--trust-code"):
        load_predictor(tmp_path)
    assert not marker_file.exists()
    load_predictor(tmp_path, trust_code=True)
    assert marker_file.exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": LATEST_FORMAT + 1}, "newer harness"),
        ({"model": "os:system"}, "newer harness"),
        ({"code": {"location": "os:system", "files": [], "options": {}}}, "--trust-code"),
        ({"model": "lan"}, "is corrupt"),
        ({"vocabulary": {}}, "is corrupt"),
        ({"task": "other"}, "is corrupt"),
    ],
)
def test_loader_rejects_invalid_metadata(tmp_path, english, changes, message):
    save_tagger(tmp_path, english)
    update_metadata(tmp_path, changes)
    with pytest.raises(UserError, match=message):
        load_predictor(tmp_path)


@pytest.mark.parametrize("file_name", [METADATA_FILE, WEIGHTS_FILE])
def test_loader_rejects_a_truncated_file(tmp_path, english, file_name):
    save_tagger(tmp_path, english)
    (tmp_path / file_name).write_bytes((tmp_path / file_name).read_bytes()[:-9])
    with pytest.raises(UserError, match="is corrupt"):
        load_predictor(tmp_path)


def test_loader_takes_the_path_of_a_moved_encoder(tmp_path, english, empty_cache):
    sentences, tagger = [("New", "words")], save_tagger(tmp_path, english, "pretrained")
    moved_directory = (tmp_path / "encoder").rename(tmp_path / "moved")
    with pytest.raises(UserError, match="--encoder"):
        load_predictor(tmp_path)
    loaded = load_predictor(tmp_path, encoder_directory=moved_directory)
    assert loaded.confidences(sentences) == tagger.confidences(sentences)
