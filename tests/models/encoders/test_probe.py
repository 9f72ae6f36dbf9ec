"""Encoder architectures and tokenizers, compared with the full model on a whole sentence."""

import itertools
import logging

import pytest
import torch
from torch.nn.functional import layer_norm

from harness.errors import UserError
from harness.models.encoders.transformer import Transformer
from tests.support.encoders import (
    build_pretrained_model,
    write_byte_level_tokenizer,
    write_byte_tokenizer,
    write_encoder,
    write_network,
    write_sentencepiece_model,
)
from tests.support.helpers import build_test_plan, write_treebank

transformers = pytest.importorskip("transformers")

WORDS = ("Cats", "won't", "eat", "7", "figs", "!")
DEFAULT_PARAMETERS = {"encoder", "encoder_version", "encoder_layers"}


def write_architecture(directory, model_type, **overrides):
    """Write a network of `model_type` with a BERT tokenizer."""
    return write_network(write_encoder(directory), model_type, **overrides)


def compute_expected_features(directory, layers):
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    encoding = tokenizer(" ".join(WORDS))
    network = transformers.AutoModel.from_pretrained(directory)
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    states = network(torch.tensor([encoding.input_ids]), output_hidden_states=True).hidden_states
    mean = sum(states[layer][0] for layer in layers) / len(layers)
    lengths = [len(tokenizer.tokenize(word)) for word in WORDS]
    return layer_norm(torch.stack([word.mean(dim=0) for word in mean[1:-1].split(lengths)]), [16])


@pytest.mark.parametrize(
    ("model_type", "write_tokenizer"),
    [("modernbert", write_byte_level_tokenizer), ("t5", write_byte_tokenizer)],
)
def test_tokenized_words_match_the_tokenized_sentence(tmp_path, model_type, write_tokenizer):
    write_tokenizer(write_network(tmp_path, model_type))
    encoder = build_pretrained_model(tmp_path, encoder_layers=(4,)).encoder
    words = (*WORDS, "naïve", "10 000", "中文", "\u200d")
    subwords = Transformer(encoder).tokenize_sentence(words)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    expected = tokenizer(" ".join(words), add_special_tokens=False).input_ids
    assert [*itertools.chain(*subwords)] == expected
    assert encoder.parameters.keys() - DEFAULT_PARAMETERS == {"encoder_prefix_space"}


@pytest.mark.parametrize(
    ("model_type", "overrides", "layer_count"),
    [
        ("modernbert", {}, 3),
        ("t5", {}, 3),
        ("mbart", {}, 3),
        ("xlm-roberta-xl", {}, 3),
        ("albert", {"num_hidden_layers": 6, "num_hidden_groups": 3}, 6),  # groups depend on depth
    ],
)
def test_truncated_encoder_has_the_hidden_states_of_the_full_model(
    tmp_path, model_type, overrides, layer_count
):
    write_architecture(tmp_path, model_type, **overrides)
    encoder = build_pretrained_model(tmp_path, encoder_layers=(1, 2)).encoder
    expected = compute_expected_features(tmp_path, (1, 2))
    torch.testing.assert_close(Transformer(encoder).eval()([WORDS]), expected, atol=1e-4, rtol=0)
    assert encoder.parameters["encoder_layer_count"] == layer_count


@pytest.mark.parametrize(
    ("model_type", "overrides", "layers"),
    [
        ("xlm-roberta", {}, (1, 2)),
        ("modernbert", {}, (3, 4)),
        ("xlnet", {}, (1, 2)),
        ("xmod", {"default_language": "en_XX"}, (1, 2)),
    ],
)
def test_encoder_that_truncates_exactly_adds_no_job_parameter(
    tmp_path, model_type, overrides, layers
):
    write_architecture(tmp_path, model_type, **overrides)
    encoder = build_pretrained_model(tmp_path, encoder_layers=layers).encoder
    expected = compute_expected_features(tmp_path, layers)
    torch.testing.assert_close(Transformer(encoder).eval()([WORDS]), expected, atol=1e-4, rtol=0)
    assert encoder.parameters.keys() == DEFAULT_PARAMETERS


def test_encoder_features_do_not_depend_on_padding(tmp_path):
    encoder = build_pretrained_model(
        write_architecture(tmp_path, "fnet"), encoder_layers=(1, 2)
    ).encoder
    actual = Transformer(encoder).eval()([WORDS, (*WORDS, "More"), WORDS[::-1]])[: len(WORDS)]
    expected = compute_expected_features(tmp_path, (1, 2))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
    assert encoder.parameters.keys() - DEFAULT_PARAMETERS == {"encoder_no_padding"}


def test_tokenizer_loads_a_bare_sentencepiece_model_or_reports_it_as_invalid(tmp_path):
    write_sentencepiece_model(write_network(tmp_path, "deberta-v2"))
    assert Transformer(build_pretrained_model(tmp_path).encoder)([WORDS]).shape == (len(WORDS), 16)
    (tmp_path / "spm.model").write_text("truncated")
    with pytest.raises(UserError, match=r"spm\.model is not a valid SentencePiece model"):
        Transformer(build_pretrained_model(tmp_path).encoder)


@pytest.mark.parametrize(
    ("model_type", "write_tokenizer", "message"),
    [
        ("canine", lambda directory: None, "one state per subword"),
        ("xmod", write_byte_tokenizer, "set `default_language`"),
        ("modernbert", lambda d: write_byte_level_tokenizer(d, False), "word boundaries"),
    ],
)
def test_probe_rejects_an_unsupported_encoder_at_planning(
    tmp_path, model_type, write_tokenizer, message
):
    write_tokenizer(write_network(tmp_path / "encoder", model_type))
    write_treebank(tmp_path / "bank", train=4, dev=2, test=2)
    with pytest.raises(UserError, match=f"is not supported.*{message}"):
        build_test_plan(tmp_path, models="pretrained", settings="{encoder: encoder}")


def test_probe_result_is_cached_and_the_cache_is_optional(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "harness")
    directory = write_architecture(tmp_path / "encoder", "modernbert")
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    random_state = torch.get_rng_state()
    expected = build_pretrained_model(directory).encoder
    assert torch.equal(torch.get_rng_state(), random_state)
    assert build_pretrained_model(directory).encoder == expected
    assert caplog.text.count("probing the encoder") == 1

    (entry,) = (tmp_path / "cache/encoders").glob("probe.*")
    entry.write_text("{")
    assert build_pretrained_model(directory).encoder == expected
    monkeypatch.setenv("HARNESS_CACHE", str(entry))  # a file, so nothing can be written under it
    assert build_pretrained_model(directory).encoder == expected
    assert "will need --encoder" in caplog.text
