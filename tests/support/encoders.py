"""Tiny encoders with random weights, so that no test downloads one."""

import io
import string
from dataclasses import replace

import pytest
import torch
from torch.nn.functional import layer_norm

from harness.models.built_in import MODELS
from harness.models.encoders.encoder import Encoder
from harness.models.settings import EncoderSettings

LONG_TEXT = "a very long sentence that cannot go in one window , nor in two of them"
LONG_SENTENCE = tuple(LONG_TEXT.split())
SHORT_SENTENCE = ("The", "dog", "can't", "bark")
WINDOW_SIZE = 30  # in subwords, including special tokens
SIZES = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "vocab_size": 400}
SIZES |= {"intermediate_size": 16, "pad_token_id": 0}
ARCHITECTURES = {
    "t5": {"d_model": 16, "num_layers": 4, "d_kv": 8, "d_ff": 16, "vocab_size": 400},
    "mbart": SIZES | {"decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16},
    "xlnet": {"d_model": 16, "n_layer": 4, "n_head": 2, "d_inner": 16, "vocab_size": 400},
}


def write_encoder(directory, model_type="bert", seed=0):
    """Write an encoder whose subwords are letters, so that a sentence fills several windows."""
    transformers = pytest.importorskip("transformers")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation]
    pieces += [prefix + letter for prefix in ("", "##") for letter in string.ascii_letters]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    tokenizer = transformers.BertTokenizer(
        vocabulary, do_lower_case=False, model_max_length=WINDOW_SIZE
    )
    tokenizer.save_pretrained(directory)
    config = transformers.AutoConfig.for_model(model_type)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 16, "vocab_size": len(pieces), "pad_token_id": 0}
    config.update(sizes | {"max_position_embeddings": WINDOW_SIZE + 2, "initializer_range": 0.1})
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return directory


def write_network(directory, model_type, **overrides):
    """Write a 4-layer network whose norms are not the identity, so that an extra one shows."""
    transformers = pytest.importorskip("transformers")
    config = transformers.AutoConfig.for_model(
        model_type, **ARCHITECTURES.get(model_type, SIZES) | overrides
    )
    torch.manual_seed(0)
    network = transformers.AutoModel.from_config(config)
    for name, weight in network.named_parameters():
        if "norm" in name.lower():
            torch.nn.init.uniform_(weight, 0.5, 1.5)
    network.save_pretrained(directory)
    return directory


def write_byte_level_tokenizer(directory, split_words=True):
    """Write a generic BPE tokenizer like ModernBERT's, which ignores `add_prefix_space`."""
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers

    merges = [("Ġ", letter) for letter in string.ascii_lowercase]
    if not split_words:
        merges = [("e", "Ġ"), ("eĠ", "d")]
    pieces = ["[PAD]", *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(False, use_regex=split_words)
    wrapper = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]")
    wrapper.save_pretrained(directory)


def write_byte_tokenizer(directory):
    pytest.importorskip("transformers").ByT5Tokenizer().save_pretrained(directory)


def write_sentencepiece_model(directory):
    model = io.BytesIO()
    pytest.importorskip("sentencepiece").SentencePieceTrainer.train(
        sentence_iterator=iter([string.ascii_letters, string.digits, "The dog can't bark , ."]),
        model_writer=model,
        vocab_size=100,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    (directory / "spm.model").write_bytes(model.getvalue())


def compute_reference_features(directory, words, layers):
    """Run the unmodified encoder on `words`, which must fit in one window."""
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    encoding = tokenizer(list(words), is_split_into_words=True)
    network = transformers.AutoModel.from_pretrained(directory)
    states = network(torch.tensor([encoding.input_ids]), output_hidden_states=True).hidden_states
    mean = sum(states[layer][0] for layer in layers) / len(layers)
    spans = map(encoding.word_to_tokens, range(len(words)))
    return layer_norm(torch.stack([mean[start:end].mean(dim=0) for start, end in spans]), [16])


def build_pretrained_model(directory, name="pretrained", **settings):
    encoder = Encoder.from_settings(EncoderSettings(str(directory), **settings))
    return replace(MODELS[name], encoder=encoder)
