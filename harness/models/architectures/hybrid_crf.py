"""A BiLSTM-CRF over characters and word features, averaged with a linear CRF."""

import torch
from torch import Tensor, nn

from harness.models.architectures.feature_crf import FeatureCRF
from harness.models.batch import Batch
from harness.models.encoders.encoded_words import EncodedWords
from harness.models.encoders.encoder import Encoder
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.feature_table import FeatureTable
from harness.models.layers.linear import Linear
from harness.models.layers.tensors import gather_rows
from harness.models.ragged import Ragged
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary
from harness.models.word_features import NO_CONTEXT, WordFeatures

CHAR_EMBEDDING_SIZE, CHAR_HIDDEN_SIZE, FEATURE_SIZE, HIDDEN_SIZE = 32, 64, 128, 128
FORM_SIZE = FEATURE_SIZE + 2 * CHAR_HIDDEN_SIZE
EMBEDDING_DROPOUT, EMBEDDING_PSEUDO_COUNT = 0.2, 1.0  # of feature dropout


class HybridCRF(FeatureCRF):
    """Each task but `parse` has neural and linear scores, and is decoded with their mean.

    Each of the two has its own loss. Under one loss, the first to fit the training data would
    leave no gradient for the other.
    """

    rate_multiplier = 60
    linear_weight = 0.5  # in the mean

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.feature_dropout = 0  # `settings.dropout` applies to the neural part
        self.form_features = WordFeatures(vocabulary, NO_CONTEXT)
        self.embeddings = FeatureTable(len(self.form_features), FEATURE_SIZE, self.rate_multiplier)
        self.characters = nn.Embedding(vocabulary.character_ids, CHAR_EMBEDDING_SIZE)
        self.spelling = BiLSTM(CHAR_EMBEDDING_SIZE, CHAR_HIDDEN_SIZE)
        self.context = BiLSTM(FORM_SIZE + word_size, HIDDEN_SIZE)
        self.heads = self.for_each_task(lambda label_count: Linear(2 * HIDDEN_SIZE, label_count))

    def forward(self, batch: Batch, task: str, gold: Ragged) -> Tensor:
        loss = super().forward(batch, task, gold)
        if self.training and task != self.parse_task:
            return loss + self.summed_loss(super().scores(batch, task), task, gold)
        return loss

    def scores(self, batch: Batch, task: str) -> Tensor:
        scores = self.heads[self.tasks[task]](self.dropout(self.compute_states(batch)))
        if self.training or task == self.parse_task:
            return scores
        return scores.lerp(super().scores(batch, task), self.linear_weight)

    def compute_states(self, batch: Batch) -> Tensor:
        """Return the contextual state of each word, [words, 256]."""
        return self.context(self.dropout(self._embed_forms(batch)), batch.sentences)

    def _embed_forms(self, batch: Batch) -> Tensor:
        """Return the features, characters and word vector of each form, [forms, 256 + size]."""
        feature_ids = self.form_features.encode_forms(batch)
        if self.training:
            feature_ids = self.form_features.drop_features(
                feature_ids, EMBEDDING_DROPOUT, EMBEDDING_PSEUDO_COUNT
            )
        character_ids, spellings = batch.spellings.factorize_values()
        characters = gather_rows(self.characters.weight, character_ids)
        spelled = self.spelling.compute_final_states(characters, spellings)  # [forms, 128]
        vectors = torch.as_tensor(batch.vectors).to(spelled)
        return torch.cat([self.embeddings(feature_ids), spelled, vectors], dim=1)


class PretrainedCRF(HybridCRF):
    """Adds a projection of the encoder's features to the BiLSTM's input."""

    linear_weight = 0.25

    def __init__(
        self, vocabulary: Vocabulary, settings: Settings, word_size: int, *, encoder: Encoder
    ) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.encoded = EncodedWords(encoder)
        self.projection = Linear(encoder.width, FORM_SIZE + word_size)

    def compute_states(self, batch: Batch) -> Tensor:
        words = self.dropout(gather_rows(self._embed_forms(batch), batch.sentences.values))
        words = words + self.projection(self.dropout(self.encoded(batch)))
        return self.context(words, batch.sentences.enumerate_positions())
