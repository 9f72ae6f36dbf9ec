"""A distributed benchmark harness for low-resource sequence labelling.

These names are the public interface: see docs/python.md and docs/extending.md. Each is imported
when it is first used, so that `import harness` is fast.
"""

import importlib

_NAMES_BY_MODULE = {
    "api": ("run", "results", "Results", "load_tagger"),
    "errors": ("UserError",),
    "corpora.sentences": ("Example",),
    "models.network": ("Network", "CRFNetwork"),
    "models.architectures.feature_crf": ("FeatureCRF",),
    "models.architectures.hier_bilstm": ("HierBiLSTM",),
    "models.architectures.hybrid_crf": ("HybridCRF", "PretrainedCRF"),
    "models.architectures.lan": ("LAN",),
    "models.architectures.ncrf": ("NCRF",),
    "models.architectures.pretrained": ("Pretrained",),
    "models.architectures.residual_crf": ("ResidualCRF",),
    "models.batch": ("Batch",),
    "models.vocabulary": ("Vocabulary",),
    "models.settings": ("Settings", "MetaSettings"),
    "models.layers.bilstm": ("BiLSTM",),
    "models.encoders.encoder": ("Encoder",),
    "models.encoders.encoded_words": ("EncodedWords",),
    "training.tagger": ("Tagger",),
    "jobs.lesson": ("Method", "Lesson"),
    "training.episodes": ("MetaLearner", "Episode"),
    "methods.learners.joint": ("Joint",),
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> object:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(importlib.import_module(f"harness.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
