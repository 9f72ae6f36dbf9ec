"""Word features, compared with the output of the `transformers` library."""

import shutil

import numpy as np
import pytest
import torch

from harness.models.encoders.feature_extractor import FeatureExtractor
from harness.models.encoders.transformer import Transformer, split_into_windows
from tests.support.encoders import (
    LONG_SENTENCE,
    SHORT_SENTENCE,
    WINDOW_SIZE,
    build_pretrained_model,
    compute_reference_features,
    write_encoder,
)
from tests.support.models import parametrize_device


@pytest.fixture(scope="module")
def encoder_directory(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def transformer(encoder_directory):
    return Transformer(build_pretrained_model(encoder_directory).encoder).eval()


@parametrize_device
@pytest.mark.parametrize("model_type", ["bert", "xlm-roberta", "distilbert"])
def test_transformer_averages_layers_and_subwords_in_any_batch(tmp_path, model_type, device):
    encoder = build_pretrained_model(write_encoder(tmp_path, model_type)).encoder
    assert encoder.layers == (1, 2)
    features = Transformer(encoder).to(device).eval()([LONG_SENTENCE, SHORT_SENTENCE, ("I",)])
    expected = compute_reference_features(tmp_path, SHORT_SENTENCE, (1, 2))
    torch.testing.assert_close(features[len(LONG_SENTENCE) : -1].cpu(), expected, atol=1e-4, rtol=0)


def test_windows_keep_each_subword_once_and_away_from_their_edges():
    for size in range(2, 12):
        for length in range(1, 40):
            windows = list(split_into_windows(list(range(length)), size))
            assert [i for w in windows for i in w.subwords[w.kept]] == list(range(length))
            for subwords, kept in windows:
                assert len(subwords) == min(size, length)
                assert subwords[0] == 0 or kept.start >= size // 4
                assert subwords[-1] == length - 1 or size - kept.stop >= size // 4


def test_transformer_encodes_every_word_of_a_long_sentence(encoder_directory, transformer):
    words = LONG_SENTENCE
    assert len("".join(words)) > WINDOW_SIZE + 20
    features = transformer([words])
    for index, word in enumerate(words):
        changed = transformer([(*words[:index], "Z" * len(word), *words[index + 1 :])])
        assert (changed - features)[index].abs().max() > 0.1
    last_window = words[-10:]
    assert len("".join(last_window)) == WINDOW_SIZE - 2
    expected = compute_reference_features(encoder_directory, last_window, (1, 2))
    torch.testing.assert_close(features[-3:], expected[-3:])


def test_transformer_encodes_a_word_with_no_subwords_or_more_than_a_window(transformer):
    assert transformer.tokenizer.tokenize("\u200d") == []
    dropped, unknown = (transformer([("a", word, "b")]) for word in ("\u200d", "ж"))
    torch.testing.assert_close(dropped, unknown)
    features = transformer([("\u200d",), ("x" * 90, "y")])
    assert features.shape == (3, 16) and features.isfinite().all()


def test_feature_extractor_does_not_load_the_encoder_for_precomputed_sentences(
    encoder_directory, tmp_path
):
    encoder = build_pretrained_model(shutil.copytree(encoder_directory, tmp_path / "copy")).encoder
    precomputed = FeatureExtractor(encoder, "cpu").extract_features([SHORT_SENTENCE, LONG_SENTENCE])
    shutil.rmtree(tmp_path / "copy")
    extractor = FeatureExtractor(encoder, "cpu", [precomputed])
    features = extractor.get_features([LONG_SENTENCE, SHORT_SENTENCE, SHORT_SENTENCE])
    assert features.dtype == np.float16
    expected = compute_reference_features(encoder_directory, SHORT_SENTENCE, (1, 2)).detach()
    np.testing.assert_allclose(features[len(LONG_SENTENCE) :], expected.repeat(2, 1), atol=3e-3)
