"""The inputs and the timer that the benchmarks of single models share."""

import statistics
import time

import numpy as np
import torch

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.models.named_arrays import NamedArrays


def read_train_examples(path, count):
    return Corpus(find_files(path)).get_examples("train", "upos")[:count]


def generate_random_vectors(examples):
    """Return vectors for the words of `examples`. Their values do not affect the timings."""
    words = sorted({word for example in examples for word in example.words})
    return NamedArrays({"words": words}, {"vectors": np.random.randn(len(words), 100)})


def measure_median_seconds(functions, inputs):
    """Return the median time of each of `functions` over `inputs`, whose first is a warm-up.

    The calls are interleaved, so that all functions run under the same system load.
    """
    seconds = [[] for _ in functions]
    for argument in inputs:
        for function, durations in zip(functions, seconds, strict=True):
            start_time = time.perf_counter()
            function(argument)
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            durations.append(time.perf_counter() - start_time)
    return [statistics.median(durations[1:]) for durations in seconds]
