"""Partition a study's cells into searches, and select the dev data that each search may score.

A trial runs the method itself on a proxy job: the job of a cell whose test split is a dev split.
So a transductive method adapts to dev text, and no trial reads a test sentence.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from harness.corpora.sentences import Words, hash_examples
from harness.corpora.splits import Splits
from harness.datasets.corpus_spec import CorpusSpec
from harness.errors import UserError
from harness.jobs.cell import Cell, CellSkipped
from harness.jobs.tagging import TaggingJob
from harness.methods.corpus_context import CorpusContext
from harness.methods.seeded_corpus import SeededCorpus
from harness.study.corpus_contexts import CorpusContexts
from harness.study.plan import Plan, PlannedCell
from harness.study.planner import GridPlanner
from harness.study.schema import Grid, Study
from harness.study.source_selection import select_sources
from harness.tracking.trials import TrialResult
from harness.tuning.spaces import Space, Spaces
from harness.tuning.tuned import CellPattern, SearchResult, get_axis_values


@dataclass(frozen=True)
class Search:
    cells: list[Cell]  # the study's cells that it tunes
    pattern: CellPattern  # selects `cells` in tuned.yaml
    space: Space
    jobs: list[TaggingJob]  # the proxy jobs with the study's settings, in the order of a trial
    test_sets: dict[str, str]  # by corpus, the hash of the held-out sentences
    source_languages: list[str]

    def __str__(self) -> str:
        parts = {axis: ",".join(map(str, values)) for axis, values in self.pattern.items()}
        names = [parts.pop(axis) for axis in ("task", "model", "method")]
        return " ".join([*names, *(f"{axis}={values}" for axis, values in parts.items())])

    def select_best_result(self, trials: Sequence[TrialResult]) -> SearchResult | None:
        """Select among the `trials` that were scored on every job, or return None if none was.

        The first trial has the study's settings, and wins a tie.
        """
        complete_trials = [trial for trial in trials if len(trial.scores) == len(self.jobs)]
        if not complete_trials:
            return None
        best_trial, default_trial = max(complete_trials, key=lambda trial: trial.score), trials[0]
        return SearchResult(
            cells=self.pattern,
            settings=best_trial.settings,
            dev_score=round(best_trial.score, 2),
            default_dev_score=None if default_trial.error else round(default_trial.score, 2),
            trials=len(trials),
            test_sets=self.test_sets,
            source_languages=self.source_languages,
        )


class TuningCell(NamedTuple):
    """A cell to tune, with its planning context."""

    cell: Cell
    planned: PlannedCell
    grid: Grid
    sources: list[CorpusSpec]  # the corpora to tune on; if empty, the cell's dev split is used

    @property
    def context(self) -> CorpusContext:
        return self.planned.seeded_corpus.context


def plan_searches(study: Study, spaces: Spaces) -> list[Search]:
    contexts = CorpusContexts(study)
    groups: defaultdict[Hashable, list[TuningCell]] = defaultdict(list)
    for member in _iterate_tuning_cells(study, contexts):
        groups[_get_search_key(member)].append(member)
    if not groups:
        raise UserError("no corpus can fill any cell of the study; see `run-grid --dry-run`")

    languages = _sort_languages(list(groups.values()))
    searches = [_build_search(group, languages, contexts, spaces) for group in groups.values()]
    if empty_searches := [search for search in searches if not search.jobs]:
        reason = "it needs dev sentences that are not in its test set, or a source to hold out"
        raise UserError(*(f"cannot tune {search}: {reason}" for search in empty_searches))
    return searches


def _iterate_tuning_cells(study: Study, contexts: CorpusContexts) -> Iterator[TuningCell]:
    for grid in study.grids:
        grid = grid.model_copy(update={"keep_taggers": False})
        planner, plan = GridPlanner(grid, contexts), Plan(study)
        planner.add_cells(plan)
        for cell, planned in plan.cells.items():
            sources = []
            if grid.few_shot or planned.job.initialization:
                held_out_languages = planner.get_held_out_languages(cell.ways, cell.seed)
                sources = select_sources(planned.corpus_spec, grid, held_out_languages)
            if sources or not grid.few_shot:
                yield TuningCell(cell, planned, grid, sources)


def _get_search_key(member: TuningCell) -> Hashable:
    """Return a key that is equal for the cells of one search.

    One split's dev sentences are another's test sentences, and one cell's sources are another's
    targets, so such cells get different keys.
    """
    cell, grid = member.cell, member.grid
    source_names = tuple(source.name for source in member.sources)
    data_key = source_names or (grid.resample and cell.seed, grid.folds, cell.fold)
    return cell.task, cell.model, cell.label, cell.size, cell.ways, grid.resample, data_key


def _sort_languages(groups: list[list[TuningCell]]) -> list[str]:
    """Return one order for all searches. Languages that occur in more `groups` come first."""
    group_counts = Counter(
        language for group in groups for language in {member.cell.language for member in group}
    )
    specs = [member.planned.corpus_spec for group in groups for member in group]
    by_sort_key = {spec.language_sort_key: spec.language for spec in specs}
    shuffled = dict.fromkeys(by_sort_key[key] for key in _shuffle_names(set(by_sort_key)))
    return sorted(shuffled, key=lambda language: -group_counts[language])


def _build_search(
    group: list[TuningCell], languages: list[str], contexts: CorpusContexts, spaces: Spaces
) -> Search:
    first = group[0]
    if first.sources:
        jobs = list(itertools.islice(_iterate_source_jobs(group, contexts), spaces.cells))
        test_sets = {}
    else:
        jobs = list(itertools.islice(_iterate_dev_jobs(group, languages, contexts), spaces.cells))
        test_texts = {member.cell.corpus: member.context.corpus.test_text for member in group}
        test_sets = {job.cell.corpus: hash_examples(test_texts[job.cell.corpus]) for job in jobs}
    return Search(
        cells=[member.cell for member in group],
        pattern=_build_pattern(group),
        space=spaces.get_space(first.cell, first.planned.job),
        jobs=jobs,
        test_sets=test_sets,
        source_languages=sorted({source.language for source in first.sources}),
    )


def _build_pattern(group: list[TuningCell]) -> CellPattern:
    """Return the values of `group` on the axes that distinguish it from other searches."""
    cell, grid, sources = group[0].cell, group[0].grid, group[0].sources
    is_included = {
        **dict.fromkeys(["task", "model", "method", "size"], True),
        "ways": cell.ways,
        "corpus": sources or grid.resample or grid.folds,
        "seed": grid.few_shot and not grid.sources if sources else grid.resample,
        "fold": grid.folds and not sources,
    }
    rows = [get_axis_values(member.cell) for member in group]
    return {axis: sorted({row[axis] for row in rows}) for axis in is_included if is_included[axis]}


def _iterate_dev_jobs(
    group: list[TuningCell], languages: list[str], contexts: CorpusContexts
) -> Iterator[TaggingJob]:
    """Yield a proxy job for each cell of `group`, round-robin over `languages`."""
    by_language: defaultdict[str, list[TuningCell]] = defaultdict(list)
    for member in sorted(group, key=lambda member: (member.cell.seed, member.cell.corpus)):
        by_language[member.cell.language].append(member)
    targets = {member.context for member in group}

    rounds = itertools.zip_longest(*(by_language[language] for language in languages))
    for member in filter(None, itertools.chain.from_iterable(rounds)):
        seeded_corpus, dev = member.planned.seeded_corpus, member.context.corpus.splits.dev
        shuffled_indices = seeded_corpus.sampler.get_shuffled_indices(member.cell.task, "dev")
        dev_indices = sorted(
            index
            for index in shuffled_indices[: seeded_corpus.dev_size]
            if not any(dev[index].words in target.test_sentences for target in targets)
        )
        context = _build_proxy_context(member.context, tuple(dev_indices))
        proxy_corpus = replace(seeded_corpus, context=context)
        with suppress(CellSkipped):
            planner = GridPlanner(member.grid, contexts)
            yield planner.build_job(member.cell, member.planned.corpus_spec, proxy_corpus)


def _iterate_source_jobs(group: list[TuningCell], contexts: CorpusContexts) -> Iterator[TaggingJob]:
    """Yield a proxy job for each source, with it as the target and the others as the sources."""
    cell, planned, grid, sources = group[0]
    targets = {member.context for member in group}
    excluded = frozenset[Words]().union(*(target.test_sentences for target in targets))
    entries = {entry.spec.name: entry for entry in grid.sources or grid.corpora}
    proxy_grid = grid.model_copy(update={"sources": [entries[source.name] for source in sources]})

    for name in _shuffle_names({source.name for source in sources}):
        spec, source_context = entries[name].spec, contexts.by_name[name]
        dev = source_context.corpus.splits.dev
        dev_indices = tuple(i for i, sentence in enumerate(dev) if sentence.words not in excluded)
        context = _build_proxy_context(source_context, dev_indices, excluded)
        proxy_corpus = SeededCorpus(
            context=context,
            seed=cell.seed,
            dev_size=planned.seeded_corpus.dev_size,
            excluded_sentences=context.test_sentences if grid.few_shot else frozenset(),
            with_vectors=grid.with_vectors,
        )
        with suppress(CellSkipped):
            size = len(planned.job.spec.data[cell.task])  # the target's, even for the size `all`
            if not grid.few_shot:
                size = min(size, len(proxy_corpus.get_train_order(cell.task)))
            proxy_cell = replace(cell, corpus=name, language=spec.language, size=size, fold=0)
            yield GridPlanner(proxy_grid, contexts).build_job(proxy_cell, spec, proxy_corpus)


@cache
def _build_proxy_context(
    context: CorpusContext, dev_indices: tuple[int, ...], excluded: frozenset[Words] = frozenset()
) -> CorpusContext:
    """Return `context` with the sentences at `dev_indices` as both its dev and test split.

    `excluded` has the test sentences of other corpora, which no job of the result may read.
    """
    splits = context.corpus.splits
    train = [sentence for sentence in splits.train if sentence.words not in excluded]
    dev = [splits.dev[index] for index in dev_indices]
    corpus = context.corpus.replace_splits(Splits(train, dev, test=dev, description="dev"))
    return replace(context, corpus=corpus, held_out_sentences=context.test_sentences | excluded)


def _shuffle_names(names: set[str]) -> list[str]:
    """Shuffle `names` with a fixed seed, so that all methods are tuned on the same data."""
    return np.random.RandomState(0).permutation(sorted(names)).tolist()
