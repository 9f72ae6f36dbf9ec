import numpy as np

from harness.training.episodes import sample_episodes


def test_episode_sampling_gives_distinct_sources_and_disjoint_support_and_query_sets():
    sources = [[(source_index, i) for i in range(6)] for source_index in range(3)]
    generator, support_examples = np.random.default_rng(0), set()
    for ways in [2, 5] * 20:
        samples = sample_episodes(sources, ways, shots=3, generator=generator)
        assert len({sample.source_index for sample in samples}) == len(samples) == min(ways, 3)
        for source_index, support, query in samples:
            assert len(support) == len(query) and sorted(support + query) == sources[source_index]
            support_examples.update(support)
    assert len(support_examples) == 18
