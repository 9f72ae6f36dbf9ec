"""The table of built-in models. Classes are named by reference, to avoid importing torch."""

from collections.abc import Collection
from dataclasses import replace

from harness.errors import UserError
from harness.evaluation.majority import FLOOR_MODEL
from harness.evaluation.tasks import PARSE_TASK
from harness.models.model_spec import MAX_CRF_LABELS, ModelSpec
from harness.plugins.class_reference import ClassReference


def _make_reference(module_name: str, class_name: str) -> ClassReference:
    return ClassReference(f"harness.models.architectures.{module_name}:{class_name}")


_RESIDUAL_CRF = ModelSpec(
    name="residual-crf",
    description="a BiLSTM over frozen word vectors, those vectors and a character CNN, under a CRF",
    class_reference=_make_reference("residual_crf", "ResidualCRF"),
    version=1,
    defaults={"learning_rate": 0.01, "label_smoothing": 0.0, "loss_reduction": "sentence_mean"},
    vector_size=100,
    needs_vectors=True,
    has_word_embedding=False,
    max_crf_labels=MAX_CRF_LABELS,
    unsupported_settings=("label_smoothing",),
    cost=2,
)
_NCRF_DEFAULTS = {
    "epochs": 30,
    "patience": 10,
    "batch_size": 10,
    "learning_rate": 0.015,
    "dropout": 0.5,
    "label_smoothing": 0.0,
    "optimiser": "sgd",
    "momentum": 0.0,
    "schedule": "inverse",
    "loss_reduction": "sum",
}
# Most words of a span task are O, so their summed gradients align, and SGD saturates the LSTM.
_NCRF_SPAN_DEFAULTS = {"optimiser": "adam", "learning_rate": 0.005, "momentum": 0.9}
_PARSE_DEFAULTS = {
    "epochs": 20,
    "patience": 10,
    "learning_rate": 0.004,
    "dropout": 0.33,
    "label_smoothing": 0.1,
    "momentum": 0.9,
}
_HYBRID_CRF = ModelSpec(
    name="hybrid-crf",
    description="a BiLSTM over characters and word features, and feature-crf, under one CRF",
    class_reference=_make_reference("hybrid_crf", "HybridCRF"),
    version=1,
    defaults={
        "epochs": 20,
        "patience": 10,
        "learning_rate": 0.005,
        "dropout": 0.4,
        "label_smoothing": 0.1,
        "loss_reduction": "sum",
    },
    span_defaults={"epochs": 12},
    can_parse=True,
    parse_defaults=_PARSE_DEFAULTS,
    vector_size=64,
    has_word_embedding=False,
    appends_vectors=True,
    has_feature_tables=True,
    unsupported_settings=("loss_reduction",),
    cost=1.2,
)

_MODEL_SPECS = [
    ModelSpec(
        name="hier-bilstm",
        description="a character BiLSTM under a word BiLSTM, with a softmax for each task",
        class_reference=_make_reference("hier_bilstm", "HierBiLSTM"),
        version=1,
        vector_size=64,
        can_parse=True,
        parse_defaults=_PARSE_DEFAULTS,
        supports_stacks=True,
    ),
    _RESIDUAL_CRF,
    replace(
        _RESIDUAL_CRF,
        name="residual-crf-no-characters",
        description="residual-crf without its character CNN",
        class_reference=_make_reference("residual_crf", "WithoutCharacters"),
    ),
    replace(
        _RESIDUAL_CRF,
        name="residual-crf-no-residual",
        description="residual-crf whose word vectors reach the CRF only through the BiLSTM",
        class_reference=_make_reference("residual_crf", "WithoutResidual"),
    ),
    replace(
        _RESIDUAL_CRF,
        name="residual-crf-attention",
        description="residual-crf with self-attention instead of the BiLSTM",
        class_reference=_make_reference("residual_crf", "WithAttention"),
    ),
    ModelSpec(
        name="ncrf",
        description="NCRF++: a character CNN under a word BiLSTM, under a CRF",
        class_reference=_make_reference("ncrf", "NCRF"),
        version=1,
        defaults=_NCRF_DEFAULTS,
        span_defaults=_NCRF_SPAN_DEFAULTS,
        max_crf_labels=MAX_CRF_LABELS,
        vector_size=50,
        unsupported_settings=("label_smoothing",),
    ),
    ModelSpec(
        name="lan",
        description="BiLSTM-LAN: two BiLSTMs that each attend to the labels",
        class_reference=_make_reference("lan", "LAN"),
        version=1,
        defaults=_NCRF_DEFAULTS | {"learning_rate": 0.01, "momentum": 0.9},
        span_defaults=_NCRF_SPAN_DEFAULTS | {"learning_rate": 0.002},
        vector_size=100,
        cost=6,
    ),
    ModelSpec(
        name="feature-crf",
        description="a linear CRF over word, affix, shape and neighbor features",
        class_reference=_make_reference("feature_crf", "FeatureCRF"),
        version=1,
        defaults={
            "epochs": 5,
            "learning_rate": 0.05,
            "dropout": 0.0,
            "label_smoothing": 0.0,
            "loss_reduction": "sum",
        },
        vector_size=64,
        has_word_embedding=False,
        has_feature_tables=True,
        stops_early=False,
        unsupported_settings=("patience", "loss_reduction"),
        cost=0.1,
    ),
    _HYBRID_CRF,
    ModelSpec(
        name="pretrained",
        description="a Hugging Face encoder, frozen or fine-tuned, under a BiLSTM",
        class_reference=_make_reference("pretrained", "Pretrained"),
        version=1,
        defaults={"epochs": 20, "patience": 10, "learning_rate": 0.003},
        vector_size=64,
        has_word_embedding=False,
        needs_encoder=True,
        can_parse=True,
        parse_defaults=_PARSE_DEFAULTS | {"learning_rate": 0.003},
        supports_stacks=True,
    ),
    replace(
        _HYBRID_CRF,
        name="pretrained-crf",
        description="pretrained with the characters, word features and CRF of hybrid-crf",
        class_reference=_make_reference("hybrid_crf", "PretrainedCRF"),
        defaults={**_HYBRID_CRF.defaults, "learning_rate": 0.003},
        span_defaults={"epochs": 10},
        parse_defaults=_PARSE_DEFAULTS | {"learning_rate": 0.003},
        needs_encoder=True,
        cost=1.5,
    ),
    ModelSpec(
        name=FLOOR_MODEL,
        description="each word's most frequent training label; the floor of every table",
        class_reference=_make_reference("majority", "Majority"),
        version=1,
        defaults={"epochs": 1, "batch_size": 64},
        vector_size=0,
        has_word_embedding=False,
        cost=0.1,
    ),
]
MODELS = {model.name: model for model in _MODEL_SPECS}


def check_parsing_support(model: ModelSpec, task_names: Collection[str]) -> None:
    """Raise `UserError` if `task_names` contains `parse` and `model` cannot take its head."""
    if PARSE_TASK in task_names and not model.can_parse:
        names = ", ".join(name for name, spec in MODELS.items() if spec.can_parse)
        hint = ", or see `can_parse` in docs/extending.md" * model.class_reference.is_user_defined
        raise UserError(
            f"the model {model.name} cannot take the biaffine head that the task {PARSE_TASK}"
            f" needs; use one of {names}{hint}"
        )
