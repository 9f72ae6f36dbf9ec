from harness.corpora.sampling import SentenceSampler


def test_sampler_order_depends_on_the_seed_and_not_the_task(english):
    assert SentenceSampler(english, 1).get_shuffled_indices("upos") == SentenceSampler(
        english, 1
    ).get_shuffled_indices("deprel")
    assert SentenceSampler(english, 1).get_shuffled_indices("upos") != SentenceSampler(
        english, 2
    ).get_shuffled_indices("upos")
    assert len(SentenceSampler(english, 1, dev_size=3).get_dev_examples("upos")) == 3
