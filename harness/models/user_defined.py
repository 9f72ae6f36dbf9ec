"""Build and validate the specification of a user-defined model, before any job runs."""

import inspect
from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from harness.corpora.sentences import Example
from harness.errors import UserError, format_unknown_name_error
from harness.models.batch import Batch
from harness.models.built_in import MODELS
from harness.models.encoders.encoder import Encoder
from harness.models.initialization import WORD_EMBEDDING_KEY, build_network
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.network import Network, compute_scores
from harness.models.settings import MetaSettings, Settings
from harness.models.vocabulary import Vocabulary
from harness.models.word_vector_table import WordVectorTable
from harness.plugins.class_reference import ClassReference
from harness.plugins.class_validation import check_attribute_spelling, load_subclass, validate_value

# The fields of `ModelSpec` that a class can declare.
OVERRIDABLE_FIELDS = (
    "vector_size",
    "needs_vectors",
    "can_parse",
    "max_crf_labels",
)
OUTPUT_METHODS = ("forward", "summed_loss", "decode", "decode_scores", "confidence")

DUMMY_TASK = "task"
DUMMY_EXAMPLES = [
    Example.of(("A", "dog", "saw", "a", "dog", "."), "DNVDN_"),
    Example.of(("Go",), "V"),
]
DUMMY_ENCODER = Encoder(location="", version="", layers=(1,), width=48)


def build_model_spec(reference: ClassReference) -> ModelSpec:
    """Return the spec of the nearest built-in ancestor, with the class's declarations applied."""
    cls = load_subclass(reference, Network)
    if cls.scores is Network.scores:
        raise UserError(f"{reference.name} needs a method scores(self, batch, task)")
    check_attribute_spelling(cls, ["defaults", *OVERRIDABLE_FIELDS])
    base, declared = _find_base_model(cls), getattr(cls, "defaults", {})
    defaults = {**base.defaults, **declared}
    label, setting_names = f"{reference.name}.defaults", vars(Settings()).keys()
    for key in defaults.keys() - setting_names:
        raise UserError(f"{label}: {format_unknown_name_error('setting', key, setting_names)}")
    settings = validate_value(label, Settings, defaults)
    return replace(
        base,
        name=reference.name,
        description="",
        class_reference=reference,
        defaults={key: getattr(settings, key) for key in defaults},
        parse_defaults={k: v for k, v in base.parse_defaults.items() if k not in declared},
        span_defaults={k: v for k, v in base.span_defaults.items() if k not in declared},
        needs_encoder="encoder" in inspect.signature(cls).parameters,
        **{key: getattr(cls, key) for key in OVERRIDABLE_FIELDS if hasattr(cls, key)},
    )


def validate_model(model: ModelSpec, settings: Settings) -> ModelSpec:
    """Run a forward and a backward pass, and return `model` with `has_word_embedding` detected."""
    vocabulary, word_size = Vocabulary({DUMMY_TASK: DUMMY_EXAMPLES}), model.vector_size
    has_vectors = model.needs_vectors or model.appends_vectors or model.needs_encoder
    gold = vocabulary.encode_labels(DUMMY_TASK, DUMMY_EXAMPLES)
    vectors = NamedArrays({"words": ["dog"]}, {"vectors": np.ones((1, word_size))})
    encoder = DUMMY_ENCODER if model.needs_encoder else None
    batch = Batch.from_sentences(
        [example.words for example in DUMMY_EXAMPLES],
        vocabulary,
        vector_table=WordVectorTable(vectors) if has_vectors else None,
        features=np.ones((len(gold.values), encoder.width), np.float16) if encoder else None,
    )
    with torch.random.fork_rng(devices=[]):
        network = build_network(replace(model, encoder=encoder), vocabulary, settings, word_size)
        compute_scores(network, batch, DUMMY_TASK)
        network(batch, DUMMY_TASK, gold).backward()
    embedding = network.state_dict().get(WORD_EMBEDDING_KEY)
    expected_shape = len(vocabulary.word_counts), word_size
    has_embedding = embedding is not None and embedding.shape == expected_shape
    return replace(model, has_word_embedding=has_embedding and not model.needs_vectors)


def construct_learner(reference: ClassReference) -> None:
    """Run a meta-learner's constructor, so that the files that it opens are recorded."""
    weights = {WORD_EMBEDDING_KEY: torch.zeros(1, 1, requires_grad=True)}
    with suppress(Exception, SystemExit):  # it may need the weights of a real network
        reference.create_instance(weights, MetaSettings())


def _find_base_model(cls: type) -> ModelSpec:
    models_by_location = {model.class_reference.location: model for model in MODELS.values()}
    locations = (f"{parent.__module__}:{parent.__name__}" for parent in cls.__mro__)
    if not (base := next(filter(None, map(models_by_location.get, locations)), None)):
        return replace(MODELS["hier-bilstm"], can_parse=False)
    # A loss or a decoder that was written for label scores would misread the parser's features.
    base_class = base.class_reference.load_class()
    keeps_output = all(getattr(cls, name) is getattr(base_class, name) for name in OUTPUT_METHODS)
    return replace(base, can_parse=base.can_parse and keeps_output)
