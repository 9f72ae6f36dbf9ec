"""The schema of `tuned.yaml`, which stores search results, and their application to a plan."""

import logging
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, Field

from harness.corpora.sentences import hash_examples
from harness.errors import UserError, format_unknown_name_error
from harness.formatting import format_count
from harness.jobs.cell import Cell
from harness.study.fields import NOT_EMPTY, SCALAR_OR_LIST, StrictModel, require_one_of
from harness.study.plan import Plan, PlannedCell
from harness.tuning.validation import parse_setting, validate_content
from harness.yaml_text import read_yaml

logger = logging.getLogger(__name__)

_MODULE_DIRECTORY = Path(__file__).resolve().parent
SHIPPED_DIRECTORY = _MODULE_DIRECTORY / "shipped"  # in a wheel
if not SHIPPED_DIRECTORY.is_dir():
    SHIPPED_DIRECTORY = _MODULE_DIRECTORY.parents[1] / "tuning"  # in a checkout

FORMAT_VERSION = 1
PATTERN_AXES = ("task", "model", "method", "size", "ways", "corpus", "seed", "fold")

# Selects cells by the allowed values of some axes.
CellPattern = dict[
    Annotated[str, require_one_of("key", PATTERN_AXES)], Annotated[list[Any], SCALAR_OR_LIST]
]


def get_axis_values(cell: Cell) -> dict[str, Any]:
    """Return the values that a pattern is compared with. The method includes the variant."""
    return cell.get_axes() | {"method": cell.label}


def _parse_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: parse_setting(name, value) for name, value in settings.items()}


class SearchResult(StrictModel):
    """An entry of `tuned.yaml`. The field names are the stored keys."""

    cells: CellPattern
    settings: Annotated[dict[str, Any], AfterValidator(_parse_settings)]
    dev_score: float | None = None
    default_dev_score: float | None = None
    trials: int | None = None
    searched: CellPattern = Field(default={})  # the corpora and seeds, where `cells` omits them
    # These identify the data that the search read, which must not be a tuned cell's test data.
    test_sets: dict[str, str] = Field({})  # by corpus, the hash of the held-out sentences
    source_languages: list[str] = Field([])

    def matches_cell(self, cell: Cell) -> bool:
        actual = get_axis_values(cell)
        return all(str(actual[axis]) in map(str, values) for axis, values in self.cells.items())

    def can_leak_into(self, cell: Cell, planned: PlannedCell) -> bool:
        """Return whether the search may have read test sentences of `cell`."""
        held_out_hash = self.test_sets.get(cell.corpus)
        corpus = planned.seeded_corpus.context.corpus
        if held_out_hash and held_out_hash != hash_examples(corpus.test_text):
            return True
        return cell.language.casefold() in map(str.casefold, self.source_languages)


class Tuned(StrictModel):
    """The content of `tuned.yaml`. The field names are the stored keys."""

    format: Annotated[int, Field(le=FORMAT_VERSION)] = FORMAT_VERSION
    searches: Annotated[list[SearchResult], NOT_EMPTY]

    @classmethod
    def from_file(cls, path: Path) -> Tuned:
        """Load the file at `path`, or else the shipped file with that name."""
        shipped_paths = {file.stem: file for file in (SHIPPED_DIRECTORY / "found").glob("*.yaml")}
        if not path.is_file():
            path = shipped_paths.get(str(path), path)
        if not path.is_file():
            raise UserError(f"--tuned: {format_unknown_name_error('file', path, shipped_paths)}")
        return validate_content(cls, read_yaml(path), path)

    def to_yaml(self) -> str:
        entries = [result.model_dump(exclude_defaults=True) for result in self.searches]
        for entry in entries:
            entry["cells"] = {k: v if len(v) > 1 else v[0] for k, v in entry["cells"].items()}
        content = {"format": self.format, "searches": entries}
        return yaml.safe_dump(
            content, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
        )

    def apply_to_plan(self, plan: Plan) -> Plan:
        """Return a copy of `plan` with the tuned settings.

        If several results match a cell, the one with the most axes applies, and then the first.
        """
        results = sorted(self.searches, key=lambda result: -len(result.cells))
        tuned_plan = Plan(plan.study, skipped=plan.skipped)
        for cell, planned in plan.cells.items():
            result = next((result for result in results if result.matches_cell(cell)), None)
            tuned_plan.add_cell(cell, _apply_result(result, cell, planned) if result else planned)

        if not (tuned_count := sum(planned.tuned for planned in tuned_plan.cells.values())):
            raise UserError("--tuned: no search in the file covers a cell of this study")
        for result in results:
            if not any(map(result.matches_cell, plan.cells)):
                axes = (f"{axis}={','.join(map(str, v))}" for axis, v in result.cells.items())
                logger.warning("--tuned: the study has no cell with %s", " ".join(axes))
        if untuned_count := len(tuned_plan.cells) - tuned_count:
            logger.warning(
                "no search covers %s, which keep the study's settings",
                format_count(untuned_count, "cell"),
            )
        return tuned_plan


def _apply_result(result: SearchResult, cell: Cell, planned: PlannedCell) -> PlannedCell:
    if result.can_leak_into(cell, planned):
        raise UserError(
            f"--tuned: the search may have seen the test data of {cell.corpus}, as a"
            " source or under another split; tune this study itself"
        )
    tunable_settings = planned.job.get_tunable_settings()
    for name in result.settings:
        if name not in tunable_settings:
            message = format_unknown_name_error("setting", name, tunable_settings)
            raise UserError(f"--tuned: {cell}: {message}")
    return planned._replace(job=planned.job.apply_settings(result.settings), tuned=True)
