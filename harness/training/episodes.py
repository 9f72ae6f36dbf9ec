"""The interface of meta-learners, and the sampling of their episodes."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from torch import Tensor

from harness.corpora.sentences import Examples
from harness.models.settings import MetaSettings

Parameters = Mapping[str, Tensor]
Loss = Callable[[Parameters], Tensor]  # on fixed sentences, as a function of a network's weights


class Episode(NamedTuple):
    """A support set to adapt on, and a query set to evaluate on.

    The meta-learning chapter (docs/citing.md) calls this a task.
    """

    support: Loss
    query: Loss
    # Returns the weights that both losses take, with only the word embedding rows that they read.
    select: Callable[[Parameters], Parameters] = dict


class MetaLearner:
    """The base class of algorithms that learn an initialization by updating `weights`."""

    every_source: ClassVar[bool] = False  # for a user-defined class: one episode of each per step
    supports_mixed_precision: ClassVar[bool] = False

    def __init__(self, weights: Parameters, meta: MetaSettings) -> None:
        self.weights, self.meta = weights, meta

    def step(self, episodes: Sequence[Episode]) -> float:
        """Update `self.weights` from `episodes`, one per sampled source, and return a loss."""
        raise NotImplementedError


class EpisodeSample(NamedTuple):
    source_index: int
    support: Examples
    query: Examples


def sample_episodes(
    sources: Sequence[Examples], ways: int, shots: int, generator: np.random.Generator
) -> list[EpisodeSample]:
    """Sample two disjoint sets of `shots` sentences from each of `ways` distinct `sources`."""
    samples = []
    for index in generator.choice(len(sources), min(ways, len(sources)), replace=False).tolist():
        rows = generator.choice(len(sources[index]), 2 * shots, replace=False)
        examples = [sources[index][row] for row in rows]
        samples.append(EpisodeSample(index, support=examples[:shots], query=examples[shots:]))
    return samples
