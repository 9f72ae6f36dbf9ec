"""Markers, inputs and builders for tests of models."""

import zlib

import numpy as np
import pytest
import torch

from harness.kernels.tiles import HAS_FAST_BFLOAT16
from harness.models.built_in import MODELS
from harness.models.named_arrays import NamedArrays
from harness.models.serialization import serialize_tagger
from harness.models.settings import Settings
from harness.training.trainer import TaggerSpec, Trainer

EDGE_CASE_SENTENCES = [("a",), ("a",), ("the", "the", "the"), ("x" * 40, "ünseen", *["dog"] * 58)]
MODELS_WITHOUT_ENCODER = [
    name for name, model in MODELS.items() if not model.needs_encoder and name != "majority"
]

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
needs_bfloat16 = pytest.mark.skipif(not HAS_FAST_BFLOAT16, reason="needs fast bfloat16 matmul")
parametrize_model = pytest.mark.parametrize("model", MODELS_WITHOUT_ENCODER)
parametrize_meta_model = pytest.mark.parametrize(
    "model", [name for name in MODELS_WITHOUT_ENCODER if not MODELS[name].has_feature_tables]
)
parametrize_device = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=needs_gpu)]
)


def build_word_vectors(examples, size=12):
    """Return a random vector for each word in `examples`, seeded by the word."""
    words = sorted({word for example in examples for word in example.words})
    rows = [np.random.RandomState(zlib.crc32(word.encode())).randn(size) for word in words]
    return NamedArrays({"words": words}, {"vectors": np.float32(rows)})


def build_model_settings(model, **overrides):
    return Settings(**(MODELS[model].defaults | overrides))


def build_trainer(model, data, device="cpu", vectors=None, initialization=None, **overrides):
    """`overrides` replace the default settings of the built-in model named `model`."""
    if MODELS[model].needs_vectors and not vectors:
        vectors = build_word_vectors(next(iter(data.values())))
    spec = TaggerSpec(
        model=MODELS[model],
        settings=build_model_settings(model, **overrides),
        seed=1,
        vectors=vectors,
        initialization=initialization,
    )
    return Trainer(spec, data, device)


def write_tagger(tagger, directory):
    directory.mkdir(exist_ok=True)
    for name, content in serialize_tagger(tagger).items():
        (directory / name).write_bytes(content)
