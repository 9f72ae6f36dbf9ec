"""Decide whether a tagging job can be stacked, and estimate its size, without importing torch."""

from typing import TYPE_CHECKING

from harness.corpora.sentences import count_words
from harness.evaluation.tasks import PARSE_TASK
from harness.jobs.job import StackShape
from harness.jobs.word_vectors import PretrainedVectorsSpec

if TYPE_CHECKING:
    from harness.jobs.tagging import TaggingJob

DENSE_WEIGHT_COUNT = 500_000  # without the input weights of an encoder's features
GATE_COUNT = 1024  # input weights per feature of an encoder
BYTES_PER_WEIGHT = 22  # the weight, its gradient, two moments, the best epoch's and a rounded copy
BYTES_PER_BATCH_WORD = 70_000  # activations and their gradients, mostly of the word's characters
BYTES_PER_TEXT_WORD = 100  # the indices of a word that is tagged


def estimate_stack_shape(job: TaggingJob) -> StackShape | None:
    spec = job.spec
    model, settings = spec.model, spec.settings
    if not model.supports_stacks or job.prefers_gpu:
        return None
    if spec.method.is_user_defined:  # it may read one tagger before it trains the next
        return None
    if PARSE_TASK in spec.data:  # the biaffine head has no stacked form
        return None
    datasets = [examples for examples in (*spec.data.values(), spec.unlabelled) if examples]
    step_counts = [settings.count_batches(len(examples)) for examples in datasets]
    word_counts = [count_words(examples) for examples in datasets]
    batch_word_count = max(
        words / steps for words, steps in zip(word_counts, step_counts, strict=True)
    )
    text_word_count = sum(word_counts) + count_words(spec.dev) + count_words(spec.target_text)

    word_size, feature_size = _get_word_size(job), model.encoder.width if model.encoder else 0
    weight_count = DENSE_WEIGHT_COUNT + GATE_COUNT * feature_size
    if model.has_word_embedding:
        weight_count += _estimate_vocabulary_size(job, sum(word_counts)) * word_size
    memory_bytes = (
        BYTES_PER_WEIGHT * weight_count
        + BYTES_PER_BATCH_WORD * batch_word_count
        + (BYTES_PER_TEXT_WORD + 2 * feature_size) * text_word_count  # features are float16
    )
    key = model.name, word_size, feature_size, settings.optimiser, settings.mixed_precision
    return StackShape(key, sum(step_counts), int(memory_bytes))


def _get_word_size(job: TaggingJob) -> int:
    source_vectors = job.initialization.vectors if job.initialization else ()
    if vectors := job.vectors or next(iter(source_vectors), None):
        return vectors.spec.vector_size
    return 0 if job.spec.model.encoder else job.spec.model.vector_size


def _estimate_vocabulary_size(job: TaggingJob, word_count: int) -> int:
    """Apply Heaps' law to the `word_count` training words, or to the text of the word vectors."""
    if job.vectors and isinstance(job.vectors.spec, PretrainedVectorsSpec):
        return len(job.vectors.spec.vectors.names["words"])
    if job.vectors:
        word_count = count_words(job.vectors.spec.text)
    return int(3 * word_count**0.8)
