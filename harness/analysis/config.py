"""The configuration of a report: which methods it compares, and which published scores it shows."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from harness.analysis.aggregation import group_by
from harness.errors import UserError, format_unknown_name_error
from harness.methods.built_in import CONTROLS
from harness.study.cell_record import CellRecord
from harness.tracking.manifest import Manifest


class Comparison(NamedTuple):
    """The labels of a method and of the baseline that it is compared with."""

    method: str
    baseline: str


class PublishedScore(NamedTuple):
    """A score from a paper. The field names are the keys of its entry in `plan.json`."""

    source: str
    task: str
    model: str
    method: str
    size: str
    ways: int
    language: str  # empty for an average
    languages: int
    baseline: str  # set if `text` is a difference from this method
    text: str
    score: float
    sd: str
    star: bool


class ComparisonGroup(NamedTuple):
    """The methods of one table: an optional baseline, and the methods compared with it."""

    baseline: str
    methods: list[str]
    has_controls: bool = False

    @property
    def columns(self) -> list[str]:
        return [self.baseline, *self.methods] if self.baseline else self.methods


@dataclass(frozen=True)
class ReportConfig:
    """A study's options for its report. `methods` and `comparisons` contain cell labels."""

    methods: Sequence[str]
    comparisons: Sequence[Comparison]
    claim: str = "auto"
    controls: Container[str] = ()
    by_language: bool = False
    published: Sequence[PublishedScore] = ()

    @classmethod
    def from_manifest(cls, manifest: Manifest, baseline: str | None = None) -> Self:
        """Read `manifest`. If `baseline` is given, every method is compared with it instead."""
        methods = manifest.methods
        if baseline and baseline not in methods:
            raise UserError(f"--baseline: {format_unknown_name_error('method', baseline, methods)}")
        if baseline:
            comparisons = build_default_comparisons(methods, baseline, controls={})
        elif manifest.comparisons:
            comparisons = list(map(Comparison._make, manifest.comparisons))
        else:
            default_baseline = manifest.baseline or methods[0]
            comparisons = build_default_comparisons(methods, default_baseline, CONTROLS)
        return cls(
            methods=methods,
            comparisons=comparisons,
            claim=manifest.claim,
            controls=CONTROLS,
            by_language=manifest.by_language,
            published=[
                PublishedScore._make(map(stored.get, PublishedScore._fields))
                for stored in manifest.published
            ],
        )

    def is_control(self, label: str) -> bool:
        return _strip_variant(label) in self.controls

    def group_comparisons(self, records: Iterable[CellRecord]) -> Iterator[ComparisonGroup]:
        """Group the methods in `records` by baseline. Controls and uncompared methods come last."""
        labels = {record.label for record in records}
        pairs = [pair for pair in dict.fromkeys(self.comparisons) if labels.issuperset(pair)]
        for has_controls in (False, True):
            selected = (pair for pair in pairs if self.is_control(pair.method) == has_controls)
            for baseline, group in group_by(selected, "baseline").items():
                yield ComparisonGroup(baseline, [pair.method for pair in group], has_controls)
        uncompared = labels.difference(*pairs)
        if methods := [method for method in self.methods if method in uncompared]:
            yield ComparisonGroup(baseline="", methods=methods)


def build_default_comparisons(
    labels: Sequence[str], baseline: str, controls: Mapping[str, str | None]
) -> list[Comparison]:
    """Compare each of `labels` with `baseline`.

    A control is compared with the method that `controls` maps it to, if `labels` has that method.
    """
    control_baselines = {}
    for label in labels:
        method = _strip_variant(label)
        candidates = [other for other in labels if _strip_variant(other) == controls.get(method)]
        if candidates and label != baseline:
            name = _strip_variant(candidates[0])
            # The same variant has the same settings; any other still has the same labeled data.
            preferred = name + label.removeprefix(method), baseline, name, candidates[0]
            control_baselines[label] = next(other for other in preferred if other in candidates)
    reference_only = {baseline} | {
        label for label in control_baselines.values() if _strip_variant(label) in controls
    }
    return [
        Comparison(label, control_baselines.get(label, baseline))
        for label in labels
        if label not in reference_only
    ]


def _strip_variant(label: str) -> str:
    """Return the method name in a `label` of the form `method (variant)`."""
    return label.partition(" (")[0]
