import pickle

from harness.corpora.sentences import Example, hash_examples


def test_hashed_examples_survive_a_pickle_round_trip(english):
    original = english.get_examples("train", "upos")
    restored = pickle.loads(pickle.dumps(original))
    assert (restored, hash_examples(restored)) == (original, hash_examples(list(original)))
    assert set(map(type, restored)) == {Example}
