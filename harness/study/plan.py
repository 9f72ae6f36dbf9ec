"""A plan: the cells of a study, and a graph of jobs in which shared work appears once."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.datasets.corpus_spec import CorpusSpec
from harness.errors import UserError
from harness.jobs.cell import Cell
from harness.jobs.job import Job, add_with_dependencies
from harness.jobs.tagging import TaggingJob
from harness.methods.seeded_corpus import SeededCorpus
from harness.study.cell_record import CellRecord, SkippedCell
from harness.study.schema import Study


class PlannedCell(NamedTuple):
    """The job of a cell, and the corpus that it was planned on."""

    job: TaggingJob
    corpus_spec: CorpusSpec
    seeded_corpus: SeededCorpus
    tuned: bool = False  # whether a hyperparameter search chose some of its settings

    def build_record(self, cell: Cell) -> CellRecord:
        job, initialization = self.job, self.job.initialization
        context = self.seeded_corpus.context
        corpus, splits = context.corpus, context.corpus.splits
        # Excluded test sentences are removed from the labelled data, but not from word2vec's text.
        excludes_test = bool(self.seeded_corpus.excluded_sentences)
        reads_full_train = not excludes_test or job.vectors is not None
        reads_full_dev = not excludes_test and bool(job.spec.dev)
        return CellRecord(
            **cell.get_axes(),
            job_id=job.id,
            family=self.corpus_spec.family,
            primary_metric=job.task.primary_metric.name,
            tuned=self.tuned,
            train_sentences=len(job.spec.data[cell.task]),
            dev_sentences=len(job.spec.dev),
            sources=initialization.cell.language if initialization else "",
            initialization_job_id=initialization.id if initialization else "",
            demonstration=self.corpus_spec.embedded,
            split=splits.description,
            test_share=len(splits.test) / (len(splits.train) + len(splits.dev) + len(splits.test)),
            test_in_train=context.compute_test_share_in(context) if reads_full_train else 0,
            test_in_dev=context.test_share_in_dev if reads_full_dev else 0,
            test_set=corpus.test_source_id,
            test_layout=corpus.get_test_layout(cell.task),
        )


@dataclass
class Plan:
    study: Study
    jobs: dict[str, Job[Any]] = field(default_factory=dict)  # by id, dependencies first
    cells: dict[Cell, PlannedCell] = field(default_factory=dict)
    skipped: dict[Cell, str] = field(default_factory=dict)  # the reason for each

    @property
    def language_task_pairs(self) -> set[tuple[str, str]]:
        """The language and task of every tagger, including the auxiliary ones."""
        taggers = (job for job in self.jobs.values() if isinstance(job, TaggingJob))
        cells = [*self.cells, *(job.cell for job in taggers if job.gold)]
        return {(cell.language, cell.task) for cell in cells}

    @property
    def method_labels(self) -> list[str]:
        """The methods with their variants, as tables name them, in the study's order."""
        methods = self.study.methods
        cells = sorted([*self.cells, *self.skipped], key=lambda cell: methods.index(cell.method))
        return list(dict.fromkeys(cell.label for cell in cells))

    def add_cell(self, cell: Cell, planned: PlannedCell) -> None:
        if self.cells.setdefault(cell, planned).job.id != planned.job.id:
            raise UserError(
                f"two grids give different settings to one cell: {cell}; name a variant"
            )
        add_with_dependencies(planned.job, self.jobs)

    def build_records(self) -> list[CellRecord]:
        return [planned.build_record(cell) for cell, planned in self.cells.items()]

    def build_skipped_cells(self) -> list[SkippedCell]:
        return [
            SkippedCell(**cell.get_axes(), reason=reason) for cell, reason in self.skipped.items()
        ]
