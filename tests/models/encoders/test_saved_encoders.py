"""What a saved tagger stores about its encoder, and how it finds the encoder again."""

import json
import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import layer_norm

from harness.corpora.sentences import Example
from harness.errors import UserError
from harness.models.built_in import MODELS
from harness.models.serialization import METADATA_FILE, load_predictor
from harness.models.settings import Settings
from harness.training.trainer import TaggerSpec, Trainer
from tests.support.encoders import build_pretrained_model, write_byte_level_tokenizer, write_network
from tests.support.models import write_tagger

transformers = pytest.importorskip("transformers")

WORDS = ("Cats", "eat", "figs")


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def encoder_directory(tmp_path):
    """Provide an encoder that needs both `prefix_space` and `layer_count`."""
    write_byte_level_tokenizer(directory := write_network(tmp_path / "secret-name", "modernbert"))
    return directory


def save_tagger(model, directory):
    spec = TaggerSpec(model=model, settings=Settings(epochs=1), seed=1)
    tagger = Trainer(spec, {"upos": [Example.of(WORDS, "NVN")]}, "cpu").fit(dev=[])
    write_tagger(tagger, directory)
    return tagger


@pytest.mark.parametrize("fine_tune", [False, True])
def test_saved_tagger_stores_no_path_and_finds_its_encoder(tmp_path, encoder_directory, fine_tune):
    tagger = save_tagger(
        build_pretrained_model(encoder_directory, fine_tune=fine_tune), tmp_path / "tagger"
    )
    for path in (tmp_path / "tagger").iterdir():
        assert tmp_path.name.encode() not in path.read_bytes()
        assert encoder_directory.name.encode() not in path.read_bytes()
    moved_tagger = (tmp_path / "tagger").rename(tmp_path / "moved")
    assert load_predictor(moved_tagger).confidences([WORDS]) == tagger.confidences([WORDS])
    assert json.loads((moved_tagger / METADATA_FILE).read_bytes())["format"] == 2


def test_encoder_index_is_private_and_optional(tmp_path, encoder_directory, cache_directory):
    tagger = save_tagger(build_pretrained_model(encoder_directory), tmp_path / "tagger")
    assert stat.S_IMODE((cache_directory / "encoders").stat().st_mode) == 0o700
    shutil.rmtree(cache_directory)
    with pytest.raises(UserError, match="--encoder"):
        load_predictor(tmp_path / "tagger")
    loaded = load_predictor(tmp_path / "tagger", encoder_directory=encoder_directory)
    assert loaded.confidences([WORDS]) == tagger.confidences([WORDS])


def test_encoder_index_skips_modified_and_deleted_copies(tmp_path, encoder_directory):
    tagger = save_tagger(build_pretrained_model(encoder_directory), tmp_path / "tagger")
    for name in "deleted", "emptied", "modified":
        build_pretrained_model(shutil.copytree(encoder_directory, tmp_path / name))
    shutil.rmtree(tmp_path / "deleted")
    (tmp_path / "emptied/model.safetensors").unlink()
    (tmp_path / "modified/config.json").write_text("{}")
    assert load_predictor(tmp_path / "tagger").confidences([WORDS]) == tagger.confidences([WORDS])


def test_saved_tagger_without_an_encoder_keeps_format_1(tmp_path):
    save_tagger(MODELS["hier-bilstm"], tmp_path / "tagger")
    assert json.loads((tmp_path / "tagger" / METADATA_FILE).read_bytes())["format"] == 1


def test_format_1_tagger_keeps_its_features(tmp_path, encoder_directory, cache_directory):
    """Format 1 implies words tokenized without spaces, and a network truncated at the top layer."""
    model = build_pretrained_model(encoder_directory, encoder_layers=(2,))
    encoder = replace(model.encoder, prefix_space=False, layer_count=None)
    save_tagger(replace(model, encoder=encoder), tmp_path / "tagger")
    fields = {"place": str(encoder_directory), "version": encoder.version}
    fields |= {"layers": [2], "width": 16, "rate": None}
    path = tmp_path / "tagger" / METADATA_FILE
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 1, "encoder": fields}))
    shutil.rmtree(cache_directory)

    subwords = transformers.AutoTokenizer.from_pretrained(encoder_directory)(list(WORDS)).input_ids
    config = transformers.AutoConfig.from_pretrained(encoder_directory)
    config.num_hidden_layers = 2
    network = transformers.AutoModel.from_pretrained(encoder_directory, config=config)
    states = network(torch.cat([torch.tensor(ids) for ids in subwords])[None]).last_hidden_state[0]
    means = [word.mean(dim=0) for word in states.split([len(ids) for ids in subwords])]
    expected = layer_norm(torch.stack(means), [16]).detach()
    actual = load_predictor(tmp_path / "tagger").feature_extractor.get_features([WORDS])
    np.testing.assert_allclose(actual, expected, atol=3e-3)
