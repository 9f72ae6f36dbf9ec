"""The corpora of a study, in each train/dev/test partition that its grids request."""

from dataclasses import replace

from harness.corpora.corpus import Corpus
from harness.corpora.span_checks import check_span_labels
from harness.datasets.corpus_spec import CorpusSpec
from harness.datasets.reading import read_corpora
from harness.datasets.vector_files import read_raw_text, read_vectors
from harness.methods.corpus_context import CorpusContext
from harness.study.schema import Grid, Study


class CorpusContexts:
    """Creates each context once, so that its cells share their word vector jobs."""

    def __init__(self, study: Study) -> None:
        corpora = read_corpora(study.corpus_specs, study.keep_subtypes)
        for task_name in dict.fromkeys(name for grid in study.grids for name in grid.tasks):
            grids = [grid for grid in study.grids if task_name in grid.tasks]
            names = {entry.spec.name for grid in grids for entry in (*grid.corpora, *grid.sources)}
            documents = [d for name in corpora if name in names for d in corpora[name][1].documents]
            check_span_labels(documents, task_name)
        # These have the default splits.
        self.by_name = {name: _build_context(*corpora[name]) for name in corpora}
        for name, (spec, _) in corpora.items():
            if spec.auxiliary:
                self.by_name[name].auxiliary = self.by_name[spec.auxiliary.name]
        self._folds: dict[tuple[str, int, int], CorpusContext] = {}
        self._resampled: dict[tuple[str, int], CorpusContext] = {}

    def get_by_fold(self, name: str, grid: Grid, seed: int) -> dict[int, CorpusContext]:
        """Return the contexts of corpus `name` by fold: from 1, or 0 without cross-validation."""
        if grid.folds:
            return {i + 1: self._get_fold(name, i, grid.folds) for i in range(grid.folds)}
        return {0: self._get_resampled(name, seed) if grid.resample else self.by_name[name]}

    def _get_fold(self, name: str, index: int, fold_count: int) -> CorpusContext:
        if (key := (name, index, fold_count)) not in self._folds:
            base = self.by_name[name]
            self._folds[key] = replace(base, corpus=base.corpus.select_fold(index, fold_count))
        return self._folds[key]

    def _get_resampled(self, name: str, seed: int) -> CorpusContext:
        if (key := (name, seed)) not in self._resampled:
            base = self.by_name[name]
            self._resampled[key] = replace(base, corpus=base.corpus.resample_splits(seed))
        return self._resampled[key]


def _build_context(spec: CorpusSpec, corpus: Corpus) -> CorpusContext:
    raw_text = [example for path in spec.text_files for example in read_raw_text(path)]
    context = CorpusContext(spec.name, spec.language, corpus, raw_text)
    if spec.vectors_file:
        sentences = [*corpus.splits.train, *corpus.splits.dev, *corpus.splits.test]
        words = {word for sentence in sentences for word in sentence.words}
        context.pretrained_vectors = read_vectors(spec.vectors_file, words)
    return context
