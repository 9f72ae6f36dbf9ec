"""Check that stacks on a GPU compute what they do on the CPU, before any result depends on it."""

import numpy as np

from harness.corpora.sentences import Example, Examples, get_labels
from harness.evaluation.metrics import ACCURACY
from harness.formatting import get_last_line
from harness.kernels import Floats
from harness.models.built_in import MODELS
from harness.models.settings import Settings
from harness.models.stacking.backend import Backend, create_backend
from harness.training.devices import configure_torch
from harness.training.stack_trainer import StackTrainer
from harness.training.trainer import TaggerSpec, Trainer

SENTENCE_COUNTS = 9, 4, 14  # of the cells, so that some are idle in some steps
MAX_LOSS_ERROR = 0.02  # relative; the GPU rounds the operands of products to bfloat16
MAX_ACCURACY_ERROR = 10  # in points, on a few dozen words


def find_stack_error(device: str) -> str | None:
    """Train a small stack on `device` and on the CPU, and return why they differ, if they do."""
    configure_torch()
    expected_losses, expected_accuracies = train_small_stack(create_backend("cpu", False))
    try:
        losses, accuracies = train_small_stack(create_backend(device, mixed_precision=True))
    except Exception as error:  # such as a missing C compiler, or a GPU without bfloat16
        return f"{type(error).__name__}: {get_last_line(str(error))}"
    if not np.allclose(losses, expected_losses, rtol=MAX_LOSS_ERROR, atol=0):
        return f"a stack's losses are {losses.round(3)}, and {expected_losses.round(3)} on the CPU"
    if not np.allclose(accuracies, expected_accuracies, rtol=0, atol=MAX_ACCURACY_ERROR):
        return f"a stack's accuracies are {accuracies}, and {expected_accuracies} on the CPU"
    return None


def train_small_stack(backend: Backend) -> tuple[Floats, Floats]:
    """Return the losses of all cells and epochs, and each cell's last dev and final accuracy."""
    trainers, dev_sets = [], []
    for seed, sentence_count in enumerate(SENTENCE_COUNTS):
        examples = _generate_examples(sentence_count, np.random.default_rng(seed))
        settings = Settings(epochs=3, mixed_precision=False)
        spec = TaggerSpec(model=MODELS["hier-bilstm"], settings=settings, seed=seed)
        trainers.append(Trainer(spec, {"main": examples, "auxiliary": examples[:3]}, "cpu"))
        dev_sets.append(examples)
    stack = StackTrainer(trainers, backend)
    histories = [progress.history for progress in stack.fit(dev_sets)]
    losses = np.concatenate([history.losses for history in histories])
    accuracies = [history.dev_accuracies[-1] for history in histories]
    for dev, labels in zip(dev_sets, stack.predict_labels(dev_sets), strict=True):
        accuracies.append(ACCURACY.compute_score(get_labels(dev), labels))  # by the float32 kernels
    return losses, np.array(accuracies)


def _generate_examples(count: int, generator: np.random.Generator) -> Examples:
    """Return sentences of numbers, each labeled by its last digit modulo 3."""
    sentences = [generator.integers(200, size=generator.integers(5, 15)) for _ in range(count)]
    return [Example.of(map(str, words), map(str, words % 10 % 3)) for words in sentences]
