"""Workers that train nothing, so that any study measures only the harness's overhead.

Their random outputs are as large as real ones. `python -m benchmarks.grid.idle_worker` is the
`harness` command with these workers.
"""

from itertools import accumulate, pairwise

import numpy as np

from harness.cli.app import main
from harness.execution import worker
from harness.jobs.job import JobResult
from harness.jobs.tagging_spec import TaggingSpec
from harness.jobs.word_vectors import Word2VecSpec
from harness.models.named_arrays import NamedArrays

EPOCH_COUNT = 10
LABEL_SAMPLE_SIZE = 100  # in sentences


class IdleWorker(worker.Worker):
    def __init__(self):
        TaggingSpec.run, Word2VecSpec.run = draw_labels, draw_vectors

    def run_stack(self, bound_jobs, device):
        return [bound_job(device) for bound_job in bound_jobs]


def draw_labels(spec, device, inputs):
    """Draw each label from those of the first training sentences."""
    rng = np.random.default_rng(spec.seed)
    examples = spec.data[spec.task_name][:LABEL_SAMPLE_SIZE]
    choices = np.array([label for example in examples for label in example.labels], object)
    offsets = list(accumulate((len(example.words) for example in spec.target_text), initial=0))
    labels = rng.choice(choices, offsets[-1]).tolist()
    metrics = {"train_words_per_second": 1, "epochs_trained": EPOCH_COUNT, "dev_accuracy": 50}
    curves = {key: rng.random(EPOCH_COUNT).tolist() for key in ("epoch_loss", "epoch_dev_accuracy")}
    return JobResult([labels[start:end] for start, end in pairwise(offsets)], metrics, curves)


def draw_vectors(spec, device):
    words = list({word for example in spec.text for word in example.words})
    vectors = np.random.default_rng(1).random((len(words), spec.vector_size), np.float32)
    output = NamedArrays({"words": words}, {"vectors": vectors})
    return JobResult(output, {"vector_words": len(words)})


if __name__ == "__main__":
    worker.Worker = IdleWorker
    main()
