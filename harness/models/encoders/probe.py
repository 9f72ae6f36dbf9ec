"""Run an encoder on a probe sentence, to validate it and to detect how it must be run."""

import itertools
import logging
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from harness.errors import UserError
from harness.models.encoders.encoder import Encoder
from harness.models.encoders.transformer import Transformer, Window, load_network, tokenize_words

logger = logging.getLogger(__name__)

PROBE_SENTENCE = ("The", "dog", "can't", "bark", "42", "times", ",", "she", "said", ".")
PADDING_TOLERANCE = 1e-3  # on unit-variance features; rounding errors are far smaller


@torch.no_grad()
def probe_encoder(encoder: Encoder, depth: int) -> dict[str, Any]:
    """Return the PROBED_FIELDS that reproduce the full model, of `depth` layers, on a sentence.

    Raise UserError if the encoder cannot produce a feature vector for each word.
    """
    logger.debug("probing the encoder %s", encoder.location)
    with torch.random.fork_rng(devices=[]):
        try:
            transformer = Transformer(replace(encoder, layer_count=depth)).eval()
            prefix_space = _detect_prefix_space(transformer.tokenizer)
            _check_features(transformer, encoder.width)
            no_padding = _detect_padding_dependence(transformer)
        except UserError:
            raise
        except Exception as error:  # each architecture raises different exception types
            raise UserError(
                f"the encoder {encoder.location} is not supported, as it fails on a probe sentence:"
                f" {error}"
            ) from error
        layer_count = _find_layer_count(transformer, encoder, depth)
    return {"prefix_space": prefix_space, "layer_count": layer_count, "no_padding": no_padding}


def _detect_prefix_space(tokenizer: Any) -> bool:
    """Return whether the tokenizer needs a space before each word.

    Some tokenizers ignore `add_prefix_space`, and lose the boundaries of pre-split words.
    """
    expected = tokenizer(" ".join(PROBE_SENTENCE), add_special_tokens=False)["input_ids"]
    for prefix_space in False, True:
        if [*itertools.chain(*tokenize_words(tokenizer, PROBE_SENTENCE, prefix_space))] == expected:
            return prefix_space
    raise ValueError("the subwords of the sentence cannot be split at its word boundaries")


def _check_features(transformer: Transformer, width: int) -> None:
    if getattr(transformer.network.config, "default_language", "") is None:
        raise ValueError("it has language adapters; set `default_language` in its config.json")
    features = transformer([PROBE_SENTENCE])
    if features.shape != (len(PROBE_SENTENCE), width) or not features.isfinite().all():
        raise ValueError(f"its hidden states are not finite vectors of hidden_size={width}")


def _detect_padding_dependence(transformer: Transformer) -> bool:
    """Return whether padding changes the encoder's output.

    Convolutions and Fourier transforms ignore the attention mask.
    """
    padded, unpadded = transformer([("a",), PROBE_SENTENCE])[:1], transformer([("a",)])
    return not torch.allclose(padded, unpadded, rtol=0, atol=PADDING_TOLERANCE)


def _find_layer_count(transformer: Transformer, encoder: Encoder, depth: int) -> int | None:
    """Return None if the layers above `encoder.layers` can all be dropped.

    Many architectures apply a final norm to the last loaded layer, and so need one layer more.
    """
    minimum = encoder.minimum_layer_count
    if minimum == depth:
        return None
    expected = _compute_states(transformer)
    with encoder.open_directory() as directory:
        for layer_count in range(minimum, min(minimum + 2, depth)):
            transformer.network = None  # keep one network in memory at a time
            try:
                transformer.network = load_network(encoder, directory, layer_count)
                if torch.allclose(_compute_states(transformer), expected, rtol=1e-5, atol=1e-5):
                    return None if layer_count == minimum else layer_count
            except Exception:  # the configuration does not allow this number of layers
                logger.debug("cannot truncate the encoder to %d layers", layer_count, exc_info=True)
    return depth


def _compute_states(transformer: Transformer) -> Tensor:
    subwords = [*itertools.chain(*transformer.tokenize_sentence(PROBE_SENTENCE))]
    subwords = subwords[: transformer.window_size]
    return transformer.encode_windows([Window(subwords, slice(len(subwords)))])[0]
