"""Expand the grids of a study into cells, and plan a job for each."""

import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from harness.datasets.corpus_spec import CorpusSpec
from harness.errors import UserError, format_unknown_name_error
from harness.evaluation.tasks import TASKS, Task
from harness.jobs.cell import Cell, CellSkipped, Size
from harness.jobs.meta_training import MetaLearnerSpec, MetaTrainingJob
from harness.jobs.tagging import TaggingJob
from harness.jobs.word_vectors import WordVectorsJob
from harness.methods.corpus_context import CorpusContext
from harness.methods.meta_learning import (
    MetaTrainingData,
    SourceCorpus,
    plan_adaptation_job,
    plan_meta_training_job,
)
from harness.methods.seeded_corpus import SeededCorpus, TaggerConfig
from harness.methods.self_training import AUXILIARY_TASK, plan_tagging_job
from harness.models.built_in import check_parsing_support
from harness.models.settings import EncoderSettings
from harness.study.corpus_contexts import CorpusContexts
from harness.study.plan import Plan, PlannedCell
from harness.study.schema import Grid, Study
from harness.study.source_selection import select_held_out_languages, select_sources

logger = logging.getLogger(__name__)

MAX_CELL_COUNT = 200_000
# The fraction of a target's test words that a source may repeat. Different languages share at
# most a few sentences, such as those that consist of a name.
MAX_SOURCE_OVERLAP = 0.05


def build_plan(study: Study, contexts: CorpusContexts | None = None) -> Plan:
    """Plan every cell of `study`. Its corpora are read unless `contexts` is given."""
    if (cell_count := sum(map(_count_max_cells, study.grids))) > MAX_CELL_COUNT:
        raise UserError(f"the study has {cell_count:,} cells, and the limit is {MAX_CELL_COUNT:,}")
    plan, contexts = Plan(study), contexts or CorpusContexts(study)
    for grid in study.grids:
        GridPlanner(grid, contexts).add_cells(plan)
    logger.debug("planned %d jobs for %d cells", len(plan.jobs), len(plan.cells))
    _warn_about_unused_vectors(plan)
    _warn_about_unused_encoder(study)
    _check_compared_labels(plan)
    return plan


class GridPlanner:
    def __init__(self, grid: Grid, contexts: CorpusContexts) -> None:
        self.grid, self.contexts = grid, contexts
        self._targets = [entry.spec for entry in grid.corpora]
        self._initializations: dict[tuple[str, str, str, MetaTrainingData], MetaTrainingJob] = {}
        self._meta_learners = set(filter(grid.is_meta_learner, grid.methods))
        self._configs: dict[tuple[str, Task, Size], TaggerConfig] = {}
        self._get_model = cache(partial(grid.registry.resolve_model, settings=grid.settings))
        self._get_method = cache(partial(grid.registry.resolve_method, settings=grid.settings))

    def add_cells(self, plan: Plan) -> None:
        """Add each cell of the grid to `plan`, as planned or as skipped."""
        grid = self.grid
        dev_size = 0 if grid.few_shot else None if grid.dev_size == "all" else grid.dev_size
        if dev_size != 0 and not (grid.resample or grid.folds):
            self._check_dev_splits()
        # Official splits can repeat test sentences, which meta-learning studies forbid.
        excludes_test = grid.few_shot or any(map(grid.is_meta_learner, plan.study.methods))
        for target, seed in itertools.product(self._targets, grid.seeds):
            for fold, context in self.contexts.get_by_fold(target.name, grid, seed).items():
                excluded = context.test_sentences if excludes_test else frozenset()
                seeded_corpus = SeededCorpus(context, seed, dev_size, excluded, grid.with_vectors)
                for cell in self._iterate_cells(target, seed, fold):
                    try:
                        job = self.build_job(cell, target, seeded_corpus)
                        plan.add_cell(cell, PlannedCell(job, target, seeded_corpus))
                    except CellSkipped as reason:
                        plan.skipped[cell] = str(reason)

    def build_job(self, cell: Cell, target: CorpusSpec, seeded_corpus: SeededCorpus) -> TaggingJob:
        """Return the job of `cell`, or raise `CellSkipped` if the corpora lack the data for it."""
        config = self._get_config(cell, seeded_corpus.context.get_task(cell.task))
        method = self._get_method(cell.method)
        if isinstance(method, MetaLearnerSpec):
            data = self._select_meta_training_data(cell, target, seeded_corpus.context)
            initialization = self._get_initialization(cell, data, config, method)
            job = plan_adaptation_job(cell, seeded_corpus, config, initialization)
        else:
            job = plan_tagging_job(cell, seeded_corpus, config, method)
        check_parsing_support(job.spec.model, job.spec.data)
        return job.with_kept_tagger() if self.grid.keep_taggers else job

    def get_held_out_languages(self, ways: int, seed: int) -> set[str]:
        """Return the targets of a few-shot split, or nothing if each target is held out alone."""
        if ways and not self.grid.sources:
            return select_held_out_languages(self._targets, ways, seed)
        return set()

    def _check_dev_splits(self) -> None:
        errors = [
            f"corpus '{target.name}': {error}"
            for target in self._targets
            for error in self.contexts.by_name[target.name].corpus.find_dev_errors()
        ]
        if errors:
            raise UserError(*errors)

    def _iterate_cells(self, target: CorpusSpec, seed: int, fold: int) -> Iterator[Cell]:
        grid = self.grid
        sizes = grid.shots if grid.few_shot else grid.sizes
        for ways in grid.ways if grid.few_shot else [0]:
            held_out_languages = self.get_held_out_languages(ways, seed)
            if held_out_languages and target.language not in held_out_languages:
                continue
            for task, model, method, size in itertools.product(
                grid.tasks, grid.models, grid.methods, sizes
            ):
                cell = Cell(
                    corpus=target.name,
                    language=target.language,
                    task=task,
                    model=model,
                    method=method,
                    size=size,
                    seed=seed,
                    fold=fold,
                    variant=grid.variant,
                    ways=ways,
                )
                if method in self._meta_learners:
                    yield from self._iterate_source_variants(cell)
                else:
                    yield cell

    def _iterate_source_variants(self, cell: Cell) -> Iterator[Cell]:
        """Yield `cell` for each source size, with the choice of sources named in its variant."""
        grid = self.grid
        for name, size in grid.source_size_limits:
            parts = grid.variant, "same script" * grid.same_script, name and f"{name} {size}"
            yield replace(cell, variant=", ".join(filter(None, parts)), source_size=size)

    def _get_config(self, cell: Cell, task: Task) -> TaggerConfig:
        if (key := (cell.model, task, cell.size)) not in self._configs:
            self._configs[key] = TaggerConfig(
                self._get_model(cell.model),
                self.grid.build_tagger_settings(*key),
                self.grid.build_tagger_settings(cell.model, TASKS[AUXILIARY_TASK], cell.size),
            )
        return self._configs[key]

    def _get_initialization(
        self, cell: Cell, data: MetaTrainingData, config: TaggerConfig, learner: MetaLearnerSpec
    ) -> MetaTrainingJob:
        if (key := (cell.task, cell.model, cell.method, data)) not in self._initializations:
            self._initializations[key] = plan_meta_training_job(
                cell, data, config, learner, self.grid.meta_settings
            )
        return self._initializations[key]

    def _select_meta_training_data(
        self, cell: Cell, target: CorpusSpec, context: CorpusContext
    ) -> MetaTrainingData:
        grid = self.grid
        specs = select_sources(target, grid, self.get_held_out_languages(cell.ways, cell.seed))
        sources = {spec.name: self.contexts.by_name[spec.name] for spec in specs}
        for name, source in sources.items():
            if context.compute_test_share_in(source) > MAX_SOURCE_OVERLAP:
                raise UserError(
                    f"the source {name} holds test sentences of {target.name};"
                    " give both the same `language`, or drop the source"
                )
        size_limits = dict.fromkeys(grid.source_sizes, cell.source_size)
        if missing := size_limits.keys() - sources.keys():
            raise CellSkipped(
                f"the corpus whose size is varied is not among its sources: {min(missing)}"
            )
        if len(sources) < cell.ways:
            raise CellSkipped(f"fewer sources than ways: {len(sources)} of {cell.ways}")
        # Only the overlap is excluded, so that targets without any share one initialization.
        overlaps = (source.find_overlap(context.test_sentences) for source in sources.values())
        return MetaTrainingData(
            sources=tuple(
                SourceCorpus(source, size_limits.get(name)) for name, source in sources.items()
            ),
            ways=cell.ways or grid.ways[0],
            shots=int(cell.size) if grid.few_shot else grid.shots[0],
            seed=cell.seed if grid.meta_seed is None else grid.meta_seed,
            with_vectors=grid.with_vectors,
            excluded=frozenset().union(*overlaps),
        )


def _count_max_cells(grid: Grid) -> int:
    """Return an upper bound on the number of cells in `grid`, without reading a corpus."""
    axes = grid.corpora, grid.tasks, grid.models, grid.methods, grid.seeds, grid.ways
    sizes = grid.shots if grid.few_shot else grid.sizes
    return math.prod(map(len, [*axes, sizes, grid.source_size_limits])) * (grid.folds or 1)


def _warn_about_unused_vectors(plan: Plan) -> None:
    used = {job.cell.corpus for job in plan.jobs.values() if isinstance(job, WordVectorsJob)}
    given = {spec.name for spec in plan.study.corpus_specs if spec.vectors_file or spec.text_files}
    for name in sorted(given - used):
        logger.warning(
            "no cell uses the word vectors of %s; `with_vectors: true` gives them to all", name
        )


def _warn_about_unused_encoder(study: Study) -> None:
    keys = {key for grid in study.grids for key in grid.settings} & vars(EncoderSettings()).keys()
    models = (grid.registry.models[name] for grid in study.grids for name in grid.models)
    if keys and not any(model.needs_encoder for model in models):
        logger.warning("no model uses settings.%s; it is for `models: [pretrained]`", min(keys))


def _check_compared_labels(plan: Plan) -> None:
    labels = plan.method_labels
    compared = [plan.study.baseline, *itertools.chain.from_iterable(plan.study.comparisons)]
    if unknown := [label for label in compared if label and label not in labels]:
        raise UserError(
            *(format_unknown_name_error("method to compare", label, labels) for label in unknown)
        )
