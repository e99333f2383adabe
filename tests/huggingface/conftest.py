"""Tiny random classifiers, each with a tokenizer of its own family. They need no download."""

import string
from functools import cache

import pytest

WORDS = "the soup was cold great but staff were kind and bread good bad"
LABELS = ("Negative", "Neutral", "Positive")
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 96,
    "initializer_range": 0.3,
}
MODEL_OPTIONS = {
    "bert": {},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "modernbert": {
        "local_attention": 8,
        "classifier_pooling": "mean",
        **dict.fromkeys(("bos_token_id", "cls_token_id"), 1),
        **dict.fromkeys(("eos_token_id", "sep_token_id"), 2),
    },
    "roberta": {"type_vocab_size": 1},
    "convbert": {"embedding_size": 32},  # padding changes its logits
    "gpt2": {"bos_token_id": 2, "eos_token_id": 2},
}


def build_tokenizer(model_type):
    """Build WordPiece for BERT, Unigram for DeBERTa, and byte-level BPE for the others."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

    special_tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"]
    characters = [*string.ascii_lowercase, *string.punctuation]
    if model_type in ("bert", "convbert"):
        tokens = [*special_tokens, *WORDS.split(), *characters, *(f"##{c}" for c in characters)]
        return transformers.BertTokenizer({token: index for index, token in enumerate(tokens)})
    if model_type == "deberta-v2":
        tokens = [*special_tokens, *(f"▁{word}" for word in WORDS.split()), "▁", "T", *characters]
        return transformers.DebertaV2Tokenizer([(token, -1.0) for token in tokens], unk_id=3)
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        special_tokens=special_tokens,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([WORDS, f" {WORDS}"], trainer)
    options = {"model_input_names": ["input_ids", "attention_mask"]}
    if model_type == "roberta":
        backend.post_processor = processors.RobertaProcessing(("[SEP]", 2), ("[CLS]", 1))
    elif model_type == "modernbert":
        backend.post_processor = processors.TemplateProcessing(
            "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [("[CLS]", 1), ("[SEP]", 2)]
        )
    if model_type != "gpt2":
        options |= {"pad_token": "[PAD]", "mask_token": "[MASK]"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **options)


@pytest.fixture(scope="session")
def build_classifier():
    """A function from a `model_type` and config overrides to a new model and its tokenizer."""
    import torch
    import transformers

    def build(model_type="bert", **overrides):
        tokenizer = build_tokenizer(model_type)
        options = {"id2label": dict(enumerate(LABELS)), "pad_token_id": tokenizer.pad_token_id}
        options |= SIZES | MODEL_OPTIONS[model_type] | overrides
        config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **options)
        torch.manual_seed(0)
        return transformers.AutoModelForSequenceClassification.from_config(config).eval(), tokenizer

    return build


@pytest.fixture(scope="session")
def save_classifier(build_classifier, tmp_path_factory):
    """Like `build_classifier`, but it returns a new directory with the model and the tokenizer."""

    def save(model_type="bert", **overrides):
        directory = tmp_path_factory.mktemp("classifier") / model_type
        for part in build_classifier(model_type, **overrides):
            part.save_pretrained(directory)
        return directory

    return save


@pytest.fixture(scope="session")
def get_directory(save_classifier):
    """A function from a `model_type` to a shared directory, which tests must not change."""
    return cache(save_classifier)


@pytest.fixture(scope="session")
def load_classifier(get_directory):
    """A function from a `model_type` and a kind to a shared analyzer."""
    from dman import Analyzer

    return cache(lambda model_type, kind: Analyzer.load(get_directory(model_type), kind=kind))


@pytest.fixture(scope="session")
def get_parser():
    """A function that loads spaCy's pipeline once. That takes longer than a tiny model."""
    from dman.text.parser import Parser

    return cache(Parser)


@pytest.fixture(autouse=True)
def share_parser(get_parser, monkeypatch):
    monkeypatch.setattr("dman.inference.model_loading.Parser", get_parser)
