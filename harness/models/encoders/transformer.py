"""Run an encoder on words: tokenize, encode overlapping windows, and pool the subwords."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from harness.corpora.sentences import Words
from harness.errors import UserError
from harness.models.encoders.encoder import LOAD_OPTIONS, Encoder, use_transformers
from harness.models.layers.linear import Linear

MAX_WINDOW_SIZE = 512  # in subwords
BATCH_SUBWORD_COUNT = 768  # including padding


class Window(NamedTuple):
    subwords: list[int]
    kept: slice  # the subwords that have more context here than in an adjacent window


class Transformer(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.layers, self.prefix_space = encoder.layers, encoder.prefix_space
        self.no_padding = encoder.no_padding
        with use_transformers(encoder.location), encoder.open_directory() as directory:
            self.tokenizer = load_tokenizer(encoder, directory)
            layer_count = encoder.layer_count or encoder.minimum_layer_count
            self.network = load_network(encoder, directory, layer_count)

        encoding = self.tokenizer("a", return_special_tokens_mask=True)
        ids, start = encoding["input_ids"], encoding["special_tokens_mask"].index(0)
        end = start + encoding["special_tokens_mask"].count(0)
        self.prefix_ids, self.suffix_ids = ids[:start], ids[end:]
        limit = getattr(self.network.config, "max_position_embeddings", None) or 0
        # RoBERTa skips 2 positions, and XLNet's limit is -1.
        position_count = limit - 2 if limit > 0 else MAX_WINDOW_SIZE
        max_length = min(position_count, self.tokenizer.model_max_length, MAX_WINDOW_SIZE)
        self.window_size = max_length - len(self.prefix_ids + self.suffix_ids)

    def forward(self, sentences: Sequence[Words]) -> Tensor:
        """Return the normalized mean over each word's subwords and the layers, [words, width]."""
        tokenized = [self.tokenize_sentence(words) for words in sentences]
        windows = [
            window
            for sentence in tokenized
            for window in split_into_windows([*itertools.chain(*sentence)], self.window_size)
        ]
        states: dict[int, Tensor] = {}
        window_lengths = [len(window.subwords) for window in windows]
        for batch in _group_by_length(window_lengths, self.no_padding):
            states |= zip(batch, self.encode_windows([windows[i] for i in batch]), strict=True)
        subwords = torch.cat([states[i] for i in range(len(windows))])  # [subwords, width]
        lengths = torch.tensor([len(word) for sentence in tokenized for word in sentence])
        words = torch.segment_reduce(subwords, "mean", lengths=lengths.to(subwords.device))
        return nn.functional.layer_norm(words, words.shape[1:])

    def tokenize_sentence(self, words: Words) -> list[list[int]]:
        """Return each word's subword ids. A word with none, such as a joiner, is unknown."""
        subwords = tokenize_words(self.tokenizer, words, self.prefix_space)
        return [ids or [self.tokenizer.unk_token_id or 0] for ids in subwords]

    def encode_windows(self, windows: Sequence[Window]) -> list[Tensor]:
        """Return each window's kept states, [subwords, width]."""
        rows = [torch.tensor(self.prefix_ids + w.subwords + self.suffix_ids) for w in windows]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        ids, mask = ids.to(self.network.device), (ids >= 0).to(self.network.device)
        ids = ids.masked_fill(~mask, self.tokenizer.pad_token_id or 0)
        output = self.network(input_ids=ids, attention_mask=mask.long(), output_hidden_states=True)
        layer_states = [output.hidden_states[i] for i in self.layers]
        if any(state.shape[:2] != ids.shape for state in layer_states):
            raise ValueError(f"encoder_layers {self.layers} do not have one state per subword")
        states = torch.stack(layer_states).mean(dim=0)
        start = len(self.prefix_ids)
        return [row[start:][window.kept] for row, window in zip(states, windows, strict=True)]


def load_tokenizer(encoder: Encoder, directory: Path) -> Any:
    with use_transformers(encoder.location) as transformers:
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                directory, add_prefix_space=True, split_special_tokens=True, **LOAD_OPTIONS
            )
        except Exception as error:
            # Transformers hides any SentencePiece error, and reports that of its tiktoken fallback.
            if "tiktoken" in str(error) and (
                model_file := min(directory.glob("*.model"), default=None)
            ):
                raise ValueError(
                    f"it has no tokenizer.json, and either {model_file.name} is not a valid"
                    " SentencePiece model or `sentencepiece` (extra `pretrained`) is not installed"
                ) from error
            raise
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # every word would be unknown
        raise UserError(f"the encoder {encoder.location} lacks the files of its tokenizer")
    return tokenizer


def load_network(encoder: Encoder, directory: Path, layer_count: int) -> Any:
    """Load the lowest `layer_count` layers, without any decoder."""
    with use_transformers(encoder.location) as transformers:
        config = transformers.AutoConfig.from_pretrained(directory, **LOAD_OPTIONS)
        if config.num_hidden_layers != layer_count:  # it is read-only in some architectures
            config.num_hidden_layers = layer_count
        network, loading_info = transformers.AutoModel.from_pretrained(
            directory, config=config, dtype=torch.float32, output_loading_info=True, **LOAD_OPTIONS
        )
    # Transformers would continue with random weights.
    if missing := [name for name in loading_info["missing_keys"] if "pooler" not in name]:
        raise UserError(f"the encoder {encoder.location} lacks the weights {min(missing)}")
    network = network.get_encoder() if config.is_encoder_decoder else network
    for layer in network.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = Linear
    return network


def tokenize_words(tokenizer: Any, words: Words, prefix_space: bool) -> list[list[int]]:
    """Return each word's subword ids. `prefix_space` puts a space before all but the first."""
    batch = [[f" {word}" if prefix_space and index else word] for index, word in enumerate(words)]
    return tokenizer(batch, is_split_into_words=True, add_special_tokens=False)["input_ids"]


def split_into_windows(subwords: list[int], size: int) -> Iterator[Window]:
    """Yield windows of `size` that overlap by half, and whose kept parts partition `subwords`."""
    last = max(len(subwords) - size, 0)
    starts = [*range(0, last, size // 2), last]
    boundaries = [0, *((a + b + size) // 2 for a, b in itertools.pairwise(starts)), len(subwords)]
    for start, (first, end) in zip(starts, itertools.pairwise(boundaries), strict=True):
        yield Window(subwords[start : start + size], slice(first - start, end - start))


def _group_by_length(lengths: Sequence[int], no_padding: bool) -> Iterator[list[int]]:
    """Yield batches of indices with similar `lengths`, or with equal ones if `no_padding`."""
    order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
    while order:
        count = max(BATCH_SUBWORD_COUNT // lengths[order[0]], 1)
        if no_padding:
            count = sum(lengths[index] == lengths[order[0]] for index in order[:count])
        yield order[:count]
        del order[:count]
