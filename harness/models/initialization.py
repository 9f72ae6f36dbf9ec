"""A network's initial weights: random, from word vectors, or from a checkpoint."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from harness.corpora.sentences import Examples
from harness.evaluation.encodings import LabelEncoding
from harness.models.architectures.majority import Majority
from harness.models.built_in import check_parsing_support
from harness.models.model_spec import ModelSpec
from harness.models.named_arrays import NamedArrays
from harness.models.network import Network
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary
from harness.models.word_vector_table import WordVectorTable

WORD_EMBEDDING_KEY = "words.weight"  # in a network's state dict


def build_network(
    model: ModelSpec, vocabulary: Vocabulary, settings: Settings, word_size: int
) -> Network:
    keywords = {"encoder": model.encoder} if model.encoder else {}
    return model.class_reference.create_instance(vocabulary, settings, word_size, **keywords)


def initialize_network(
    model: ModelSpec,
    data: Mapping[str, Examples],
    settings: Settings,
    vector_tables: Sequence[WordVectorTable] = (),
    checkpoint: NamedArrays | None = None,
    encodings: Mapping[str, LabelEncoding] | None = None,
) -> tuple[Vocabulary, Network]:
    """Build a vocabulary and a network for `data`.

    A word's embedding comes from `checkpoint`, else from `vector_tables`, and else is random.
    """
    check_parsing_support(model, data)  # a user-defined method can add the task after planning
    if model.needs_vectors and not vector_tables:
        raise ValueError(f"{model.name} needs word vectors")
    word_size = _resolve_word_size(model, vector_tables, checkpoint)
    embedding_tables = vector_tables if model.has_word_embedding else ()
    extra_words = [word for table in embedding_tables for word in table.word_to_index]
    vocabulary = Vocabulary(data, extra_words, checkpoint.names if checkpoint else None, encodings)
    network = build_network(model, vocabulary, settings, word_size)
    if isinstance(network, Majority):
        network.count_labels(data)

    weights = network.state_dict()
    for table in embedding_tables:
        ids = [vocabulary.words[word] for word in table.word_to_index]
        weights[WORD_EMBEDDING_KEY][ids] = torch.from_numpy(table.get_vectors(table.word_to_index))
    for name, array in checkpoint.arrays.items() if checkpoint else ():
        # New characters, words and labels have the highest ids, and keep their initial rows.
        if name in weights:  # with new labels, a task can have too many for its CRF
            weights[name][tuple(map(slice, array.shape))] = torch.tensor(array)
    return vocabulary, network


def create_checkpoint(model: ModelSpec, vocabulary: Vocabulary, network: Network) -> NamedArrays:
    arrays = {name: np.array(weight.cpu().numpy()) for name, weight in network.state_dict().items()}
    names = vocabulary.to_names() | {"word_size": [str(network.word_size)]}
    uses_word_ids = model.has_word_embedding or model.has_feature_tables
    uses_word_ids |= model.class_reference.is_user_defined  # its embedding can have any name
    return NamedArrays(names if uses_word_ids else names | {"words": []}, arrays)


def _resolve_word_size(
    model: ModelSpec, vector_tables: Sequence[WordVectorTable], checkpoint: NamedArrays | None
) -> int:
    sizes = {table.size for table in vector_tables}
    if checkpoint:
        sizes.add(int(checkpoint.names["word_size"][0]))
    if len(sizes) > 1:
        raise ValueError(f"word vectors must have one size, but have the sizes {sorted(sizes)}")
    if sizes:
        return sizes.pop()
    appends_vectors = model.appends_vectors or (model.encoder and not model.has_word_embedding)
    return 0 if appends_vectors else model.vector_size
