"""Describe a plan's settings, corpora and device groups as plain data without paths."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from harness.corpora.files import SPLIT_NAMES
from harness.datasets.catalogue import get_catalogue
from harness.datasets.corpus_spec import CorpusSpec
from harness.datasets.releases import Release
from harness.hashing import hash_file
from harness.jobs.job import collect_with_dependencies
from harness.study.plan import Plan

AXIS_PARAMETERS = {"model", "task", "learner", "seed"}  # the tables already show these


def describe_settings(plan: Plan) -> dict[str, dict[str, dict[str, list[str]]]]:
    """Return the labels of the methods that use each value, by model, setting and value."""
    used: defaultdict[tuple[str, str], dict[tuple[str, str], None]] = defaultdict(dict)
    for cell, planned in plan.cells.items():
        for job in filter(None, [planned.job.initialization, planned.job]):
            pairs = ((key, str(value)) for key, value in job.spec.parameters.items())
            used[cell.model, cell.label] |= dict.fromkeys(pairs)
    settings: dict[str, dict[str, dict[str, list[str]]]] = {}
    for (model, label), parameters in used.items():
        for key, value in parameters:
            if key not in AXIS_PARAMETERS:
                labels_by_value = settings.setdefault(model, {}).setdefault(key, {})
                labels_by_value.setdefault(value, []).append(label)
    return settings


def describe_corpora(plan: Plan) -> list[dict[str, Any]]:
    """Return the provenance of each corpus, including the source and auxiliary corpora."""
    specs = plan.study.corpus_specs
    specs += [spec.auxiliary for spec in specs if spec.auxiliary]
    return [_describe_corpus(spec) for spec in {spec.name: spec for spec in specs}.values()]


def _describe_corpus(spec: CorpusSpec) -> dict[str, Any]:
    files = spec.files
    return {
        "name": spec.name,
        "language": spec.language,
        "family": spec.family,
        # Files that the user supplies may be of any release.
        "release": spec.location.title if isinstance(spec.location, Release) else "",
        "licence": get_catalogue().get(spec.name, {}).get("licence", ""),
        "files": [
            {"split": split, "name": path.name, "sha256": hash_file(path)}
            for split in SPLIT_NAMES
            for path in files.get(split, ())
        ],
    }


def assign_device_groups(plan: Plan) -> dict[str, int]:
    """Return a group number for each job id. A group runs on one executor.

    A group has the cells of one corpus, task, seed and model, so that no comparison of methods
    measures the executor, and their auxiliary taggers. Their initializations form another group,
    and so do their encoder features, since those suit other executors.
    """
    compared_ids = defaultdict[Hashable, list[str]](list)
    for cell, planned in plan.cells.items():
        for job in collect_with_dependencies([planned.job]).values():
            if not job.is_device_independent:
                key = cell.corpus, cell.task, cell.seed, cell.model, type(job), job.cell.model
                compared_ids[key].append(job.id)
    return number_groups(plan.jobs, compared_ids.values())


def number_groups(job_ids: Collection[str], linked_ids: Iterable[Sequence[str]]) -> dict[str, int]:
    """Return a number for each of `job_ids`, which is equal within each of `linked_ids`."""
    groups = DisjointSet(job_ids)
    for first_id, *other_ids in linked_ids:
        for job_id in other_ids:
            groups.merge(first_id, job_id)
    numbers: dict[str, int] = {}
    return {job_id: numbers.setdefault(groups[job_id], len(numbers)) for job_id in job_ids}
