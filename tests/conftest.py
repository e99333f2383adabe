"""Shared fixtures and markers. Fixtures import torch themselves, to keep collection fast."""

import os
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

TESTS_DIRECTORY = Path(__file__).parent
BUNDLED_CHECKPOINT_FIXTURES = {"analyzer", "float32_analyzer", "load_bundled_model"}
SLOW_MODULES = {"data/test_limits.py", "test_install.py", "training/test_finetune.py"}

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
# Each is one token after a space, or anywhere if capitalized. Other words take several.
TINY_VOCABULARY = (
    "A But I It My Our So The They This We a and are awful bad battery bed bread but cold dear "
    "delicious fine food for good great had in is it kind life loud lovely never nice not of on "
    "pizza price room rude screen service slow soup staff table tea the to too very view vile "
    "waiter was were wine with"
)


def pytest_addoption(parser):
    parser.addoption(
        "--offline",
        action="store_true",
        help="download nothing: hide the pretrained encoders, and skip a test that needs the "
        "spaCy pipeline if that is not on disk",
    )


def pytest_configure(config):
    if not config.getoption("--offline"):
        return

    def skip_download(directory):
        if "DMAN_PRETRAINED" in os.environ:  # the test provides its own directory and server
            return download_parser(directory)
        pytest.skip("the spaCy pipeline is not on disk; `dman fetch` downloads it")

    # With an empty cache, a test that lacks its `slow` marker fails on every machine.
    cache_directory, patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
    config.add_cleanup(cache_directory.cleanup)
    config.add_cleanup(patch.undo)
    patch.setenv("HF_HUB_CACHE", cache_directory.name)
    patch.setenv("HF_HUB_OFFLINE", "1")
    from dman.pretrained import _download_parser as download_parser  # the hub reads the variables

    patch.setattr("dman.pretrained._download_parser", skip_download)


@pytest.hookimpl(tryfirst=True)  # before `-m` deselects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        module = Path(os.path.relpath(item.path, TESTS_DIRECTORY)).as_posix()
        is_browser_test = module.startswith("browser/")
        if is_browser_test:
            item.add_marker(pytest.mark.browser)
        if (
            is_browser_test
            or module in SLOW_MODULES
            or BUNDLED_CHECKPOINT_FIXTURES.intersection(item.fixturenames)
        ):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def isolate_environment(tmp_path_factory):
    """Point DMAN_HOME at a temporary directory, so that no test uses the user's models."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DMAN_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("LOKY_MAX_CPU_COUNT", "2")  # chunk sizes depend on the CPU count
        yield


@pytest.fixture(scope="session")
def load_bundled_model(analyzer):
    """A function that loads a bundled checkpoint by name, once."""
    from dman import Analyzer

    return cache(lambda name: analyzer if name == "dman" else Analyzer.load(name))


@pytest.fixture(scope="session")
def analyzer():
    """The default checkpoint, with the default device and precision."""
    from dman import Analyzer

    return Analyzer.load()


@pytest.fixture(scope="session")
def float32_analyzer():
    """The default checkpoint in float32 on the CPU."""
    from dman import Analyzer

    return Analyzer.load(device="cpu", exact=True)


def build_tiny_tokenizer():
    """Build a byte-level BPE tokenizer like RoBERTa's, whose merges spell TINY_VOCABULARY."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    words = TINY_VOCABULARY.split()
    tokens = [f"Ġ{word}" for word in words] + [word for word in words if word[0].isupper()]
    merges = dict.fromkeys(
        (token[:index], token[index]) for token in tokens for index in range(1, len(token))
    )
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    vocabulary = [*SPECIAL_TOKENS, *alphabet, *map("".join, merges)]
    token_ids = {token: index for index, token in enumerate(vocabulary)}
    tokenizer = Tokenizer(models.BPE(token_ids, list(merges)))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", token_ids["</s>"]), ("<s>", token_ids["<s>"]), add_prefix_space=False
    )
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    return tokenizer


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory):
    """The default architecture over a small random encoder. It needs no download."""
    import torch
    from transformers import RobertaConfig, RobertaModel

    from dman.pretrained import compute_sha256
    from dman.schemas.encoders import ROBERTA
    from dman.schemas.settings import Settings
    from dman.training.presets import DMAN_CONFIG

    directory, tokenizer = tmp_path_factory.mktemp("tiny-encoder"), build_tiny_tokenizer()
    tokenizer.save(str(directory / "tokenizer.json"))
    config = RobertaConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=514,
        type_vocab_size=1,
        layer_norm_eps=1e-5,
        # With the defaults, 0.1 and 0.02, so small an encoder needs more epochs to learn tags.
        hidden_dropout_prob=0.0,
        initializer_range=0.15,
    )
    torch.manual_seed(0)
    RobertaModel(config, add_pooling_layer=False).save_pretrained(directory)
    digest = compute_sha256(directory / "model.safetensors")
    return replace(
        DMAN_CONFIG,
        encoder=replace(ROBERTA, name=str(directory), sha256=digest),
        settings=Settings(8, 0.6, (0.05, 0.05)),
        lora_rank=2,
        hidden_size=16,
        num_attention_heads=2,
        intermediate_size=16,
    )


@pytest.fixture
def tiny_checkpoint(tiny_config, tmp_path):
    """The directory of an untrained checkpoint of `tiny_config`."""
    import torch

    from dman.checkpoint.loading import build_model, save_checkpoint

    torch.manual_seed(0)
    save_checkpoint(build_model(tiny_config).model, tmp_path / "tiny")
    return tmp_path / "tiny"


@pytest.fixture
def bfloat16(monkeypatch):
    """Report AVX-512 bfloat16 support, so that any CPU takes the bfloat16 code paths."""
    import torch

    capabilities = {**torch.cpu.get_capabilities(), "avx512_bf16": True}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
