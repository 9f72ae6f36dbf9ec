"""Hyperparameters. The bounds in `metadata` are validated when a study is loaded."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

# Job ids and saved taggers omit these settings at their defaults, so that both stay as they were.
OPTIONAL_SETTINGS = ("min_updates",)


@dataclass(frozen=True)
class Settings:
    """The defaults are those of `hier-bilstm`. Other models override some in `MODELS`."""

    epochs: int = field(default=10, metadata={"ge": 1})
    patience: int = field(default=5, metadata={"ge": 1})  # epochs without a better dev score
    batch_size: int | None = field(default=None, metadata={"ge": 1})
    learning_rate: float = field(default=0.006, metadata={"gt": 0, "le": 10})
    dropout: float = field(default=0.2, metadata={"ge": 0, "lt": 1})
    label_smoothing: float = field(default=0.2, metadata={"ge": 0, "lt": 1})
    optimiser: Literal["adam", "sgd"] = "adam"
    momentum: float = field(default=0.5, metadata={"ge": 0, "lt": 1})  # for Adam, its first beta
    schedule: Literal["linear", "inverse", "constant"] = "linear"
    loss_reduction: Literal["word_mean", "sentence_mean", "sum"] = "word_mean"
    max_gradient_norm: float | None = field(default=None, metadata={"gt": 0})
    mixed_precision: bool = True
    min_updates: int = field(default=0, metadata={"ge": 0})  # optimizer steps, over all tasks

    @property
    def parameters(self) -> dict[str, Any]:
        """The values that job ids and saved taggers store."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in OPTIONAL_SETTINGS or value != getattr(Settings, name)
        }

    def count_min_epochs(self, sentence_counts: Iterable[int]) -> int:
        """Return the epochs that `min_updates` takes, given each task's number of sentences."""
        if not self.min_updates:
            return 0
        return math.ceil(self.min_updates / sum(map(self.count_batches, sentence_counts)))

    def resolve_epochs(self, sentence_counts: Iterable[int]) -> Settings:
        """Return a copy with at least `count_min_epochs(sentence_counts)` epochs."""
        min_epochs = self.count_min_epochs(sentence_counts)
        return replace(self, epochs=min_epochs) if min_epochs > self.epochs else self

    def count_batches(self, sentence_count: int) -> int:
        """Return the number of batches in one pass over `sentence_count` sentences."""
        # Smaller batches give a small training set enough updates.
        default_batch_size = min(math.ceil(0.6 * math.sqrt(sentence_count)), 32)
        return math.ceil(sentence_count / (self.batch_size or default_batch_size))

    def compute_learning_rate(self, elapsed_epochs: float) -> float:
        match self.schedule:
            case "linear":
                return self.learning_rate * (1 - elapsed_epochs / self.epochs)
            case "inverse":  # as in NCRF++ and BiLSTM-LAN
                return self.learning_rate / (1 + 0.05 * int(elapsed_epochs))
            case "constant":
                return self.learning_rate


@dataclass(frozen=True)
class MetaSettings:
    """The hyperparameters of meta-training, from the meta-learning chapter (docs/citing.md)."""

    iterations: int = field(default=600, metadata={"ge": 1})
    inner_steps: int = field(default=5, metadata={"ge": 1})
    inner_rate: float = field(default=0.01, metadata={"gt": 0, "le": 10})  # the chapter's alpha
    meta_rate: float = field(default=0.01, metadata={"gt": 0, "le": 10})  # its beta
    reptile_step: float = field(default=0.1, metadata={"gt": 0, "le": 1})  # its epsilon


@dataclass(frozen=True)
class EncoderSettings:
    """The selection and configuration of a pretrained encoder."""

    encoder: str = "FacebookAI/xlm-roberta-base"  # a name on the hub, or an absolute path
    encoder_layers: tuple[int, ...] = ()  # to average; by default the middle ones
    fine_tune: bool = False
    encoder_rate: float = field(default=5e-5, metadata={"gt": 0, "le": 10})  # when fine-tuned


@dataclass(frozen=True)
class StudySettings(Settings, MetaSettings, EncoderSettings):
    """All keys of a study's `settings`, except the options of user-defined classes."""


def build_settings[T](cls: type[T], values: Mapping[str, Any]) -> T:
    """Construct `cls` from `values`, ignoring the keys that are not its fields."""
    return cls(**{key: values[key] for key in vars(cls()) if key in values})
