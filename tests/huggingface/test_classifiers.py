"""Predictions and explanations of Hugging Face classifiers, against transformers itself."""

import copy

import pandas as pd
import pytest
import torch
import transformers

from dman import Analyzer, InputError, Report
from dman.explain.counterfactuals import append_distractor, fewest_to_flip
from dman.explain.diagnostics import DiagnosticsRunner

ENCODERS = ("bert", "deberta-v2", "modernbert", "roberta")
KINDS = ("sentence-pair", "whole-text")
TEXT = "The soup was cold, but the staff were kind."
# DMAN's own models normalize these, and a classifier must get them unchanged.
TEXTS = [
    TEXT,
    "soup",
    "  <b>GREAT SOUP</b> &amp; bread<br>",
    "The soup wasn’t\r\n good 👍 #SoCold ",
    "the soup [SEP] was [MASK] \u200d\u0301 é",
]
ASPECTS = ["soup", "soup", "SOUP", "soup", "soup"]


@torch.no_grad()
def run_transformers(directory, *sequences):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        directory, attn_implementation="eager"
    )
    inputs = transformers.AutoTokenizer.from_pretrained(directory)(*sequences, return_tensors="pt")
    return model(**inputs, output_attentions=True)


def get_aspects(kind):
    return "soup" if kind == "sentence-pair" else None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model_type", [*ENCODERS, "convbert", "gpt2"])
def test_predict_equals_transformers_on_the_text_as_typed(
    load_classifier, get_directory, model_type, kind, bfloat16
):
    columns = {"text": TEXTS, "aspect": ASPECTS} if kind == "sentence-pair" else {"text": TEXTS}
    records = load_classifier(model_type, kind).predict(pd.DataFrame(columns))
    assert records["status"].tolist() == ["ok"] * len(TEXTS)
    for actual, *sequences in zip(records["probabilities"], *columns.values(), strict=True):
        expected = run_transformers(get_directory(model_type), *sequences).logits.softmax(-1)[0]
        assert [*actual] == ["Negative", "Neutral", "Positive"]
        assert [*actual.values()] == pytest.approx(expected.tolist(), abs=1e-5)


@pytest.mark.parametrize(
    ("model_type", "token_index", "first_word_index"),
    [*((model_type, 0, 1) for model_type in ENCODERS), ("gpt2", -1, 0)],
)
def test_explain_scores_words_by_the_last_layers_attention(
    load_classifier, get_directory, model_type, token_index, first_word_index
):
    text = "the soup was cold"  # one token for each word
    [explanation] = load_classifier(model_type, "whole-text").explain(text)
    attention = run_transformers(get_directory(model_type), text).attentions[-1][0].mean(0)
    expected = attention[token_index, first_word_index:][:4].tolist()
    assert explanation.scores == {"attention": pytest.approx(expected, abs=1e-5)}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model_type", ENCODERS)
def test_explain_with_checks_matches_masking_in_transformers(
    load_classifier, get_directory, model_type, kind
):
    analyzer, text = load_classifier(model_type, kind), "the soup was cold and the bread was bad"
    [explanation] = analyzer.explain(text, get_aspects(kind), checks=True)
    attributions, label = explanation.checks.captum_attributions, explanation.prediction
    tokenizer = transformers.AutoTokenizer.from_pretrained(get_directory(model_type))
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        get_directory(model_type)
    )

    def compute_drop(word_indices):
        inputs = tokenizer(text, get_aspects(kind), return_tensors="pt")
        inputs["input_ids"][0, [index + 1 for index in word_indices]] = tokenizer.mask_token_id
        masked = model(**inputs).logits.softmax(-1)[0, analyzer.spec.labels.get_index(label)]
        return explanation.probabilities[label] - masked.item()

    assert attributions.occlusion == pytest.approx([compute_drop([i]) for i in range(9)], abs=1e-4)
    error = abs(sum(attributions.input_ig) - compute_drop(explanation.context_words))
    assert error == pytest.approx(attributions.convergence_error, abs=1e-4)
    assert error < 0.05
    assert {*explanation.checks.faithfulness.methods} >= {"attention", "input_ig", "occlusion"}
    assert explanation.checks.sensitivity_curves == ()


def test_explain_gives_a_whole_text_model_one_result_with_no_aspect(load_classifier):
    analyzer = load_classifier("bert", "whole-text")
    [explanation] = report = analyzer.explain(TEXT)
    [record] = report.records()
    assert (explanation.aspect, explanation.start, explanation.end) == ("", None, None)
    assert explanation.context_words == [*range(len(explanation.words))]
    assert (record["aspect"], record["made_with"]["kind"]) == (None, "whole-text")
    for aspects in ("soup", ["soup"], [(4, 8)]):
        with pytest.raises(InputError, match=r"takes no aspect.*'sentence-pair'"):
            analyzer.explain(TEXT, aspects)


@pytest.mark.parametrize("kind", KINDS)
def test_report_is_saved_rendered_and_restored(load_classifier, kind, tmp_path):
    analyzer = load_classifier("bert", kind)
    report = analyzer.explain(TEXTS[3], get_aspects(kind), checks=True)
    report.save(tmp_path / "report.json")
    assert Report.open(tmp_path / "report.json") == report
    html = report.to_html()
    assert f"{kind} classifier" in html
    assert "“”" not in html
    [inspection], settings = analyzer.restore_report(report)
    assert inspection.explain(settings).probabilities == report[0].probabilities
    with pytest.raises(InputError, match="another checkpoint"):
        load_classifier("bert", *{*KINDS} - {kind}).restore_report(report)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model_type", ["bert", "gpt2"])
def test_counterfactuals_equal_predictions_on_the_edited_text(load_classifier, model_type, kind):
    analyzer = load_classifier(model_type, kind)
    [inspection], settings = analyzer.inspect(TEXT, get_aspects(kind)), analyzer.settings()
    deletion = fewest_to_flip(inspection, settings).after
    assert deletion.explain().prediction != inspection.explain().prediction
    edits = append_distractor(inspection, settings), inspection.edit("The soup was great.")
    for explanation in (edited.explain() for edited in (deletion, *edits)):
        [expected] = analyzer.explain(explanation.text, get_aspects(kind))
        assert explanation.text != TEXT
        assert explanation == expected


def test_explain_with_checks_needs_a_mask_token(load_classifier):
    analyzer = load_classifier("gpt2", "whole-text")
    methods = DiagnosticsRunner(*analyzer.inspect(TEXT)).list_methods()
    assert methods == ["encoder", "attention", "gradient_x_input"]
    with pytest.raises(InputError, match="no mask token"):
        analyzer.explain(TEXT, checks=True)


@pytest.mark.parametrize(
    ("model_type", "kind", "word_limit"),
    [("bert", "whole-text", 94), ("bert", "sentence-pair", 92), ("roberta", "whole-text", 93)],
)
def test_predict_refuses_only_text_over_the_models_limit(
    load_classifier, model_type, kind, word_limit
):
    analyzer, words = load_classifier(model_type, kind), ["the", "soup", *["good"] * 100]
    texts = [" ".join(words[:count]) for count in (word_limit, word_limit + 1)]
    records = analyzer.predict(pd.DataFrame({"text": texts, "aspect": "soup"}))
    assert records["status_code"].tolist() == ["ok", "text_too_long"]
    with pytest.raises(InputError, match=r"has 9\d tokens, and this model's limit is 9\d"):
        analyzer.explain(texts[1], get_aspects(kind))


@pytest.mark.parametrize("model_type", ["bert", "deberta-v2", "modernbert"])
def test_from_transformers_equals_load_and_leaves_its_arguments_unchanged(
    build_classifier, load_classifier, model_type
):
    model, tokenizer = build_classifier(model_type)
    model.train().double()
    tokenizer.backend_tokenizer.enable_truncation(4)

    def get_state():
        modules = [(module.training, len(module._forward_hooks)) for module in model.modules()]
        parameters = [(p.dtype, p.requires_grad, p.grad, p.tolist()) for p in model.parameters()]
        config = copy.deepcopy(vars(model.config))
        return modules, parameters, config, tokenizer.backend_tokenizer.to_str()

    state = get_state()
    analyzer = Analyzer.from_transformers(model, tokenizer, kind="sentence-pair")
    report = analyzer.explain(TEXT, "soup", checks=True)
    assert get_state() == state
    loaded = load_classifier(model_type, "sentence-pair")
    [expected] = loaded.explain(TEXT, "soup")
    assert report[0].probabilities == pytest.approx(expected.probabilities, abs=1e-6)
    assert loaded.matches_checkpoint(report.provenance)


def test_from_transformers_accepts_a_model_that_has_returned_attention(build_classifier):
    model, tokenizer = build_classifier(attn_implementation="eager")
    output = model(**tokenizer(TEXT, return_tensors="pt"), output_attentions=True)
    [explanation] = Analyzer.from_transformers(model, tokenizer).explain(TEXT)
    expected = output.logits.softmax(-1)[0].tolist()
    assert [*explanation.probabilities.values()] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_sentence_pair_model_gets_the_default_models_aspects(load_classifier):
    report = load_classifier("bert", "sentence-pair").explain(TEXT)
    assert [explanation.aspect for explanation in report] == ["soup", "staff"]


@pytest.mark.slow
def test_sst2_model_equals_the_transformers_pipeline():
    model_id = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    analyzer = Analyzer.load(model_id, "cpu")
    assert analyzer.spec.kind_description == "whole-text classifier"
    assert analyzer.provenance.model == model_id
    pipeline = transformers.pipeline("text-classification", model_id, top_k=None, device="cpu")
    records = analyzer.predict(pd.DataFrame({"text": TEXTS}))
    for actual, scores in zip(records["probabilities"], pipeline(TEXTS), strict=True):
        expected = {score["label"]: score["score"] for score in scores}
        assert actual == pytest.approx(expected, abs=1e-5)
    [explanation] = analyzer.explain("The film was wonderful.", checks=True)
    [top_word] = explanation.select_top_words(explanation.checks.captum_attributions.input_ig, 1)
    assert explanation.prediction == "POSITIVE"
    assert explanation.display_words[top_word] == "wonderful"
