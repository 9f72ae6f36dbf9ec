"""How an encoder's files are identified, transferred and validated."""

import json
import pickle
import shutil
from dataclasses import replace

import pytest
import torch

from harness.errors import UserError
from harness.models.encoders.transformer import Transformer
from tests.support.encoders import SHORT_SENTENCE, build_pretrained_model, write_encoder


@pytest.fixture(scope="module")
def original_directory(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def directory(original_directory, tmp_path):
    return shutil.copytree(original_directory, tmp_path / "copy")


def update_config(directory, **changes):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_encoder_is_identified_by_content_and_pickles_its_files_on_request(
    original_directory, directory
):
    original = build_pretrained_model(original_directory).encoder
    encoder = build_pretrained_model(directory).encoder
    assert encoder.parameters == original.parameters
    without_files = pickle.dumps(encoder)
    with_files = pickle.dumps(replace(encoder, pickle_files=True))
    assert len(without_files) < 1000
    write_encoder(directory, seed=1)
    assert build_pretrained_model(directory).encoder.parameters != original.parameters
    with pytest.raises(UserError, match="differs from the encoder used in training"):
        Transformer(pickle.loads(without_files))
    actual = Transformer(pickle.loads(with_files)).eval()([SHORT_SENTENCE])
    assert torch.equal(actual, Transformer(original).eval()([SHORT_SENTENCE]))


@pytest.mark.parametrize(
    ("corrupt_directory", "message"),
    [
        (lambda d: shutil.rmtree(d), "is not a directory"),
        (lambda d: (d / "model.safetensors").unlink(), "contains no encoder"),
        (lambda d: (d / "model.safetensors").write_text("invalid"), "cannot load the encoder"),
        (lambda d: [path.unlink() for path in d.glob("tokenizer*")], "tokenizer"),
        (lambda d: update_config(d, num_hidden_layers=12), "lacks the weights"),
    ],
)
def test_encoder_with_missing_or_corrupt_files_is_rejected(directory, corrupt_directory, message):
    corrupt_directory(directory)
    with pytest.raises(UserError, match=message):
        Transformer(build_pretrained_model(directory).encoder)


def test_encoder_code_is_never_executed(directory, tmp_path):
    marker_file = tmp_path / "executed"
    (directory / "custom.py").write_text(f"open({str(marker_file)!r}, 'w')")
    update_config(directory, model_type="custom", auto_map={"AutoConfig": "custom.Config"})
    with pytest.raises(UserError, match="cannot load the encoder"):
        build_pretrained_model(directory)
    assert not marker_file.exists()


def test_encoder_loading_disables_hub_telemetry(original_directory):
    from huggingface_hub.utils import build_hf_headers

    build_pretrained_model(original_directory)
    assert "torch/" not in build_hf_headers(token=False)["user-agent"]
