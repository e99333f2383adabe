"""Tiny random encoders of each supported `model_type`, with no download."""

import json
import string
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from dman import Analyzer, InputError, ModelError
from dman.checkpoint.loading import build_model, get_trainable_parameters, save_checkpoint
from dman.data.formats.inline_annotations import parse_annotated_line
from dman.explain.integrated_gradients import EmbeddingPath
from dman.models.base import SinglePassClassifier
from dman.models.configs import ModelConfig
from dman.models.outputs import WordScoreFeatures
from dman.models.registry import ARCHITECTURES, Architecture
from dman.pretrained import compute_sha256
from dman.schemas.encoders import EncoderSpec
from dman.schemas.labels import LabelSchema
from dman.schemas.settings import Settings
from dman.schemas.training import TrainingConfig
from dman.text.parser import Parser
from dman.training.presets import BERT_SPC_CONFIG, DMAN_CONFIG
from dman.training.trainer import Trainer

SPECIAL_TOKENS = ["[UNK]", "[CLS]", "[SEP]", "[MASK]", "[PAD]"]
VOCABULARY = [
    *SPECIAL_TOKENS,
    *("the", "soup", "was", "cold", "great", ".", ","),
    *(prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase),
]
MODEL_OPTIONS = {
    "bert": {},
    "roberta": {"type_vocab_size": 1},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "distilbert": {"hidden_dim": 32},
    "modernbert": {
        "local_attention": 8,
        **dict.fromkeys(("bos_token_id", "cls_token_id"), 1),
        **dict.fromkeys(("eos_token_id", "sep_token_id"), 2),
    },
    "electra": {"embedding_size": 16},
}
TEXTS = ["The soup was cold.", "The soup was great, but the bread was cold and dry."]
EXAMPLES = [
    parse_annotated_line(f"The [{term}|{sign}|{word}] was {word}.", "rest14")
    for term in ("soup", "tea")
    for word, sign in (("great", "+"), ("cold", "-"))
]
CPU = torch.device("cpu")


def write_encoder(directory, model_type, max_positions=512):
    tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(VOCABULARY)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.save(str(directory / "tokenizer.json"))
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(VOCABULARY),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=max_positions,
        pad_token_id=VOCABULARY.index("[PAD]"),
        initializer_range=0.2,
        **MODEL_OPTIONS[model_type],
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return EncoderSpec(str(directory), "0" * 40, compute_sha256(directory / "model.safetensors"))


def build_dman_config(encoder):
    sizes = {"hidden_size": 12, "intermediate_size": 12, "lora_rank": 2}
    return replace(DMAN_CONFIG, encoder=encoder, settings=Settings(8, 0.6, (0.05, 0.05)), **sizes)


def load_untrained(config, directory):
    save_checkpoint(build_model(config).model, directory / "checkpoint")
    return Analyzer.load(directory / "checkpoint", "cpu", exact=True)


@pytest.fixture(scope="module", params=MODEL_OPTIONS)
def encoder(request, tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture(scope="module")
def bert_encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("bert"), "bert")


@pytest.fixture(scope="module")
def documents():
    return Parser().parse(TEXTS)


@pytest.fixture
def model_and_inputs(encoder, documents):
    """Return an untrained model, and a pair input in which one row is padded."""
    network = build_model(replace(build_dman_config(encoder), pair_input=True))
    queries = [network.tokenize(document).build_query(4, 8) for document in documents]
    return network.model.eval(), network.model.build_inputs(queries)


@torch.no_grad()
def test_encoder_equals_eager_transformers(encoder, model_and_inputs):
    model, inputs = model_and_inputs
    reference = transformers.AutoModel.from_pretrained(encoder.name, attn_implementation="eager")
    has_token_types = reference.config.model_type in ("bert", "electra")
    options = {"token_type_ids": inputs.token_type_ids} if has_token_types else {}
    mask = inputs.attention_mask
    expected = reference(inputs.input_ids, mask.long(), output_attentions=True, **options)
    close = {"atol": 1e-4, "rtol": 1e-4}
    words = inputs.pooling_matrix @ expected.last_hidden_state
    torch.testing.assert_close(model.encode(inputs), words, **close)
    attention = expected.attentions[-1].mean(1) @ inputs.token_to_word_matrix.mT
    actual = model.encoder.encode_with_attention(inputs)[1]
    torch.testing.assert_close(actual[mask], attention[mask], **close)
    assert inputs.input_ids[~mask].unique().tolist() == [VOCABULARY.index("[PAD]")]


@torch.no_grad()
def test_encoder_serves_attention_and_default_calls_concurrently(model_and_inputs):
    model, inputs = model_and_inputs
    functions = [model.encode, lambda inputs: model.encoder.encode_with_attention(inputs)[1]] * 20
    with ThreadPoolExecutor(4) as executor:
        results = [*executor.map(lambda function: function(inputs), functions)]
    torch.testing.assert_close(results, [function(inputs) for function in functions[:2]] * 20)


@torch.no_grad()
def test_merge_adapters_keeps_the_output(model_and_inputs):
    model, inputs = model_and_inputs
    pretrained = model.encode(inputs)
    for parameter in get_trainable_parameters(model).values():
        parameter.normal_(std=0.1)
    adapted = model.encode(inputs)
    model.encoder.merge_adapters()
    assert not torch.allclose(adapted, pretrained, atol=0.01)
    torch.testing.assert_close(model.encode(inputs), adapted, atol=1e-4, rtol=1e-4)
    assert not any(name.startswith("encoder.") for name in get_trainable_parameters(model))


def test_freeze_layers_disables_their_gradients_and_dropout(model_and_inputs):
    model, inputs = model_and_inputs
    model.encoder.freeze_layers(1)
    model.train().encode(inputs).square().sum().backward()
    trained = [name for name, value in model.named_parameters() if value.grad is not None]
    assert trained
    assert all(".1." in name for name in trained)
    model.encoder.freeze_layers(2)
    first, second = model.encoder(inputs), model.encoder(inputs)
    assert not first.requires_grad
    assert first.equal(second)


@pytest.mark.parametrize("architecture", ["dman", "spc"])
@pytest.mark.slow
def test_encoder_trains_and_explains_with_checks(encoder, architecture, bfloat16, tmp_path):
    configs = {"dman": build_dman_config(encoder), "spc": replace(BERT_SPC_CONFIG, encoder=encoder)}
    network = build_model(configs[architecture])
    config = TrainingConfig(epochs=1, augment=False, frozen_layers=1, occlusion_texts=2)
    Trainer(network, config, EXAMPLES, EXAMPLES, tmp_path / "out", CPU).train()
    assert any(p.any() for name, p in network.model.named_parameters() if name.endswith(".up"))
    analyzer = Analyzer.load(tmp_path / "out", "cpu", exact=True)
    [explanation] = analyzer.explain(TEXTS[1], ["soup"], checks=True)
    assert sum(explanation.probabilities.values()) == pytest.approx(1, abs=1e-5)
    assert 0 < sum(explanation.checks.encoder_attention) <= 1
    assert any(explanation.checks.captum_attributions.input_ig)
    assert explanation.checks.captum_attributions.convergence_error < 0.05


def test_windows_fit_an_encoder_with_few_positions(tmp_path):
    config = replace(BERT_SPC_CONFIG, encoder=write_encoder(tmp_path, "bert", max_positions=64))
    analyzer = load_untrained(config, tmp_path)
    assert len(analyzer.explain(" ".join([TEXTS[1]] * 8), ["soup"])) == 8


@pytest.mark.parametrize("model_type", ["gpt2", "bart", "unreleased"])
def test_build_model_names_an_unsupported_model_type(tmp_path, model_type):
    encoder = write_encoder(tmp_path, "bert")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    with pytest.raises(ModelError, match=f"unsupported model_type '{model_type}'"):
        build_model(build_dman_config(encoder))


def test_build_model_is_silent_and_restores_transformers_logging(bert_encoder, capfd):
    logging = transformers.logging
    expected = logging.get_verbosity(), logging.is_progress_bar_enabled()
    capfd.readouterr()
    build_model(build_dman_config(bert_encoder))
    assert capfd.readouterr() == ("", "")
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == expected
    assert expected[0] < logging.ERROR


def test_labels_come_from_the_checkpoint(bert_encoder, tmp_path):
    labels = LabelSchema(("complaint", "praise"), (-1, 1))
    analyzer = load_untrained(replace(build_dman_config(bert_encoder), labels=labels), tmp_path)
    [explanation] = analyzer.explain(TEXTS[0], ["soup"])
    assert analyzer.spec.labels == labels
    assert (*explanation.probabilities,) == labels.names
    assert explanation.attribution_target in labels.names


@pytest.mark.parametrize(("is_implicit", "unmasked"), [(False, ["cold"]), (True, [])])
def test_input_ig_baseline_masks_only_an_implicit_aspect(
    bert_encoder, tmp_path, is_implicit, unmasked
):
    model = build_model(build_dman_config(bert_encoder)).model
    model.tagger.bias.data[0] = 50  # no word is in an explicit aspect
    model.implicit_tagger.bias.data[0] = -50 if is_implicit else 50
    save_checkpoint(model, tmp_path)
    [inspection] = Analyzer.load(tmp_path, "cpu", exact=True).inspect(TEXTS[0], ["cold"])
    assert inspection.explain().implicit == is_implicit
    path = EmbeddingPath(inspection, "negative")
    unchanged = path.inputs.input_ids[(path.baseline == path.input_embeddings).all(-1)]
    assert [VOCABULARY[index] for index in unchanged] == ["[CLS]", *unmasked, "[SEP]"]


@dataclass(frozen=True, kw_only=True)
class MeanPoolingConfig(ModelConfig):
    architecture: str = "mean-pooling"

    @property
    def spec(self):
        return replace(super().spec, supports_encoder_attention=False)


class MeanPooling(SinglePassClassifier):
    def __init__(self, transformer, config):
        super().__init__(transformer, config)
        self.classifier = torch.nn.Linear(config.hidden_size, len(config.labels))

    def forward(self, queries, input_embeddings=None):
        inputs = self.build_inputs(queries)
        weights = (inputs.word_mask / inputs.word_mask.sum(-1, keepdim=True))[:, None]
        words = self.project(self.encode(inputs, input_embeddings))
        return WordScoreFeatures(self.classifier(weights @ words)[:, 0], weights)


def test_registry_entry_is_enough_to_add_an_architecture(bert_encoder, tmp_path, monkeypatch):
    entry = Architecture(f"{__name__}:MeanPoolingConfig", f"{__name__}:MeanPooling")
    monkeypatch.setitem(ARCHITECTURES, "mean-pooling", entry)
    network = build_model(MeanPoolingConfig(encoder=bert_encoder, hidden_size=8))
    config = TrainingConfig(epochs=1, augment=False)
    Trainer(network, config, EXAMPLES, EXAMPLES, tmp_path / "out", CPU).train()
    [inspection] = Analyzer.load(tmp_path / "out").inspect(TEXTS[0], ["soup"])
    assert inspection.explain().scores["attention"] == pytest.approx([0.2] * 5)
    with pytest.raises(InputError, match="does not support encoder attention"):
        inspection.encoder_attention()
