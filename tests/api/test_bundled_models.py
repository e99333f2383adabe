"""The bundled checkpoints other than the default."""

import pandas as pd
import pytest

from dman import InputError, Report, open_analysis, save_analysis
from dman.data.table import InMemoryFile
from dman.explain.counterfactuals import append_distractor, fewest_to_flip

MIXED = "The pasta was delicious, but the waiter was rude."
XML = b"""<Reviews><sentence id="1"><text>Tasty, but so expensive.</text><Opinions>
<Opinion target="NULL" category="FOOD#QUALITY" polarity="positive" from="0" to="0"/>
<Opinion target="NULL" category="FOOD#PRICES" polarity="negative" from="0" to="0"/>
</Opinions></sentence></Reviews>"""


@pytest.mark.parametrize("name", ["dman-paper", "tbgcn"])
def test_term_models_extract_and_classify_aspects(load_bundled_model, name):
    found = {
        explanation.aspect: explanation.prediction
        for explanation in load_bundled_model(name).explain(MIXED)
    }
    assert found == {"pasta": "positive", "waiter": "negative"}


@pytest.mark.parametrize("name", ["tbgcn", "acmagcnn"])
def test_model_without_steps_rejects_settings(load_bundled_model, name):
    with pytest.raises(InputError, match="no K, α or τ"):
        load_bundled_model(name).explain(MIXED, alpha=0.5)
    with pytest.raises(InputError, match="no K, α or τ"):
        load_bundled_model(name).job(pd.DataFrame({"text": [MIXED]})).sweep()
    assert "k" not in load_bundled_model(name).explain(MIXED).records()[0]["made_with"]


def test_explain_accepts_a_category_absent_from_the_text(load_bundled_model):
    price, service = load_bundled_model("acmagcnn").explain(
        "It cost a fortune.", ["LAPTOP#PRICE", "service general"]
    )
    assert (price.aspect, price.start, price.prediction) == ("laptop price", None, "negative")
    assert price.discussed > service.discussed
    assert service.is_category_absent


def test_explain_detects_categories(load_bundled_model):
    found = {
        explanation.aspect: explanation.prediction
        for explanation in load_bundled_model("acmagcnn").explain(MIXED)
    }
    assert found == {"food quality": "positive", "service general": "negative"}


def test_explain_selects_the_window_that_discusses_a_category(load_bundled_model):
    text = "The pasta was delicious and so fresh. " * 30 + "Our waiter was rude and slow."
    [explanation] = load_bundled_model("acmagcnn").explain(text, ["service general"])
    assert "rude" in explanation.display_words
    assert explanation.window_range[0] > 0


def test_explain_rejects_an_unknown_category_and_suggests_similar_names(load_bundled_model):
    with pytest.raises(InputError, match="laptop price"):
        load_bundled_model("acmagcnn").explain(MIXED, ["price"])
    with pytest.raises(InputError, match="is not one"):
        load_bundled_model("acmagcnn").explain(MIXED, ["food usability"])
    assert load_bundled_model("acmagcnn").explain(MIXED, ["Food price"])[0].aspect == "food prices"
    with pytest.raises(InputError, match="no offsets"):
        load_bundled_model("acmagcnn").explain(MIXED, [(4, 9)])


def test_counterfactuals_accept_a_category(load_bundled_model):
    model = load_bundled_model("acmagcnn")
    [explanation] = model.inspect("The food was not good.", ["food quality"])
    assert fewest_to_flip(explanation, model.settings()).after.explain().prediction == "positive"
    assert (
        append_distractor(explanation, model.settings())
        .explain()
        .text.startswith("The food was not good, but")
    )
    assert explanation.edit("Superb curry.").explain().prediction == "positive"


def test_analysis_of_categories_round_trips(load_bundled_model, tmp_path):
    analysis = load_bundled_model("acmagcnn").analyse(InMemoryFile("gold.xml", XML))
    assert [(e.aspect, e.start, e.label) for e in analysis.entries] == [
        ("food quality", None, "positive"),
        ("food prices", None, "negative"),
    ]
    assert [finding.group for finding in analysis.findings()] == ["food prices", "food quality"]
    for name in ("report.html", "kept.dman"):
        save_analysis(analysis, tmp_path / name)
    assert [*open_analysis(tmp_path / "kept.dman").records()] == [*analysis.records()]


def test_answer_reuses_terms_or_detects_categories(load_bundled_model):
    report = load_bundled_model("dman").explain(MIXED, ["waiter"])
    assert [
        explanation.aspect_key for explanation in load_bundled_model("tbgcn").answer(report)
    ] == [report[0].aspect_key]
    assert "food quality" in [
        explanation.aspect for explanation in load_bundled_model("acmagcnn").answer(report)
    ]
    with pytest.raises(InputError, match="same aspect type") as raised:
        load_bundled_model("dman").compare(
            load_bundled_model("acmagcnn"), pd.DataFrame({"text": [MIXED]})
        )
    assert raised.value.code == "aspect_type_mismatch"


def test_from_json_rejects_markup_in_a_method_name(load_bundled_model):
    saved = (
        load_bundled_model("tbgcn").explain(MIXED).to_json().replace(b"tree_weight", b"<b>x</b>")
    )
    with pytest.raises(InputError, match="damaged"):
        Report.from_json(saved, "saved.json")
