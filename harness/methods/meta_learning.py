"""Meta-learned tagging: learn an initialization on source languages, then adapt it to a target."""

from dataclasses import replace
from typing import NamedTuple

from harness.corpora.sentences import Examples, HashedExamples, Words
from harness.evaluation.majority import FLOOR_MODEL
from harness.jobs.cell import Cell, CellSkipped
from harness.jobs.meta_training import MetaLearnerSpec, MetaTrainingJob, MetaTrainingSpec
from harness.jobs.tagging import TaggingJob
from harness.methods.corpus_context import CorpusContext
from harness.methods.method_spec import SINGLE
from harness.methods.seeded_corpus import SeededCorpus, TaggerConfig, get_features_jobs
from harness.methods.self_training import plan_tagging_job
from harness.models.settings import MetaSettings

SOURCES_CORPUS = "sources"  # the stored `Cell.corpus` of a meta-training job


class SourceCorpus(NamedTuple):
    context: CorpusContext
    max_sentence_count: int | None


class MetaTrainingData(NamedTuple):
    """The data selection of a meta-training job. Cells with equal selections share the job."""

    sources: tuple[SourceCorpus, ...]
    ways: int
    shots: int
    seed: int
    with_vectors: bool
    excluded: frozenset[Words]  # the target's test sentences that occur in a source


def plan_meta_training_job(
    cell: Cell,
    data: MetaTrainingData,
    config: TaggerConfig,
    learner: MetaLearnerSpec,
    meta_settings: MetaSettings,
) -> MetaTrainingJob:
    """Return the job that meta-trains the model of `cell`, or raise `CellSkipped`."""
    model = config.model
    if model.encoder and not model.frozen_encoder:
        raise CellSkipped("meta-learners need the encoder frozen")
    if model.has_feature_tables:
        raise CellSkipped(f"meta-learners cannot train the sparse feature tables of {model.name}")
    if model.name == FLOOR_MODEL:
        raise CellSkipped(f"{model.name} has no weights to meta-train")
    if not data.sources:
        raise CellSkipped("no source in another language is left to meta-train on")
    sources, vectors = [], []
    for context, max_count in data.sources:
        sources.append(_sample_source_examples(context, cell.task, max_count, data))
        if model.uses_vectors(data.with_vectors):
            vectors.append(context.get_vectors_job(model, excluded=data.excluded))

    spec = MetaTrainingSpec(
        learner=learner,
        model=model,
        task_name=cell.task,
        sources=sources,
        settings=config.settings,
        meta_settings=meta_settings,
        ways=len(sources) if learner.every_source else data.ways,
        shots=data.shots,
        seed=data.seed,
    )
    contexts = [source.context for source in data.sources]
    languages = ", ".join(dict.fromkeys(context.language for context in contexts))
    return MetaTrainingJob(
        cell=replace(
            cell, corpus=SOURCES_CORPUS, language=languages, size=data.shots, seed=data.seed, fold=0
        ),
        spec=spec,
        vectors=tuple(vectors),
        features=get_features_jobs(model, contexts),
    )


def _sample_source_examples(
    context: CorpusContext, task_name: str, max_count: int | None, data: MetaTrainingData
) -> Examples:
    source = SeededCorpus(context, data.seed)
    try:
        examples = source.sampler.get_train_examples(task_name, source.get_train_order(task_name))
    except CellSkipped as reason:
        raise CellSkipped(f"a source has {reason}") from None
    # Without duplicates, a sentence cannot be in both a support set and its query set.
    by_words = {
        example.words: example for example in examples if example.words not in data.excluded
    }
    distinct = list(by_words.values())[:max_count]
    if len(distinct) < (required_count := max(max_count or 0, 2 * data.shots)):
        details = f"{context.name} has {len(distinct):,} of {required_count:,}"
        raise CellSkipped(f"too few distinct sentences in a source: {details}")
    return HashedExamples(distinct)


def plan_adaptation_job(
    cell: Cell, seeded_corpus: SeededCorpus, config: TaggerConfig, initialization: MetaTrainingJob
) -> TaggingJob:
    """Return the job of `single`, starting from `initialization` instead of random weights."""
    job = plan_tagging_job(cell, seeded_corpus, config, SINGLE)
    vectors_jobs = filter(None, [job.vectors, *initialization.vectors])
    if len(sizes := {vectors.spec.vector_size for vectors in vectors_jobs}) > 1:
        raise CellSkipped(
            f"the word vectors of the target and its sources differ in width: {sorted(sizes)}"
        )
    return replace(job, initialization=initialization)
