"""The inputs of the workflows. `harness --help` and a notebook import this, so it stays light."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from pathlib import Path

from harness.execution.resources import Resources


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


@dataclass(frozen=True, kw_only=True)
class _StudyOptions:
    data_directory: Path | None = None
    output_directory: Path | None = None  # by default, runs/NAME
    overrides: Sequence[str] = ()  # KEY=VALUE, with VALUE in YAML
    tracking_uri: str | None = field(default=None, repr=False)  # it can contain a password
    dry_run: bool = False
    device: str = "auto"
    resources: Resources = field(default_factory=Resources)


@dataclass(frozen=True)
class RunRequest(_StudyOptions):
    study: str | None  # a shipped name or a path; if None, `overrides` are the whole study
    _: KW_ONLY
    tuned_path: Path | None = None


@dataclass(frozen=True)
class TuneRequest(_StudyOptions):
    study: str  # a shipped name or a path
    _: KW_ONLY
    space_path: Path | None = None
    trial_count: int | None = None  # by default, that of the search spaces


@dataclass(frozen=True)
class StudyLocation:
    """Identifies a stored study. The default is the one under runs/ that was planned last."""

    output_directory: Path | None = None
    tracking_uri: str | None = field(default=None, repr=False)
    study_name: str | None = None


@dataclass(frozen=True)
class ReportRequest:
    location: StudyLocation
    _: KW_ONLY
    baseline: str | None = None
    with_predictions: bool = False


@dataclass(frozen=True, kw_only=True)
class TrainRequest:
    corpus: str
    task: str
    save_directory: Path
    model: str
    method: str
    size: str
    seed: int
    sources: Sequence[str] = ()
    text_path: Path | None = None  # the text that a transductive method adapts the tagger to
    text_format: str | None = None
    columns: Mapping[str, int | str] = field(default_factory=dict)  # by task: a number or a name
    word_column: int | str | None = None
    label_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by task
    data_directory: Path | None = None
    overrides: Sequence[str] = ()
    device: str = "auto"


@dataclass(frozen=True, kw_only=True)
class TagRequest:
    tagger_directory: Path
    input_path: Path  # `-` is standard input
    input_format: str | None = None
    label_column: int | str | None = None
    word_column: int | str | None = None
    trust_code: bool = False
    encoder_directory: Path | None = None
    device: str = "auto"
