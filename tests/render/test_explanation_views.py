"""The Explain page's renderers, on a hand-built explanation."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

from dman.render import setting_figures
from dman.render.colors import IMPORTANCE_COLOR
from dman.render.counterfactual_cards import render_counterfactual
from dman.render.dependency_graph import plot_dependency_graph
from dman.render.explanation_figures import plot_score_bars
from dman.render.graph_editor import render_graph_editor
from dman.render.method_comparison import (
    describe_disagreement,
    describe_shuffles,
    render_method_table,
)
from dman.render.svg import WRAP_WIDTH
from dman.schemas.diagnostics import AttentionShuffle, SensitivityCurve, SettingEffect
from dman.schemas.explanations import Edge, Explanation, StepAttribution
from dman.schemas.settings import Settings


def build_explanation(text, scores=None, span_ids=None):
    """Explain the first word. Each word is the head of the next."""
    words = text.split()
    starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
    scores = scores or (1 / len(words),) * len(words)
    return Explanation(
        text=text,
        start=0,
        end=len(words[0]),
        probabilities={"bad": 0.9, "good": 0.1},
        attribution_target="bad",
        settings=Settings(2, 1.0, (1.0,)),
        words=tuple((start, start + len(word)) for start, word in zip(starts, words, strict=False)),
        window_range=(0, len(words)),
        aspect_words=(0, 1),
        steps=(StepAttribution(scores, scores, scores, scores, 0.5, 0.0, 0.0),),
        edges=tuple(Edge(index, index + 1, "dep") for index in range(len(words) - 1)),
        span_ids=span_ids or tuple(range(len(words))),
    )


def parse_html(html):
    return ElementTree.fromstring(f"<div>{html}</div>")


EXPLANATION = build_explanation("tea was not hot", span_ids=(0, 1, 2, 2))


@pytest.mark.parametrize(
    ("step_scores", "expected"),
    [
        ((0, 0, 0.8, 0.2), "differs: “hot” for Attention, “not” for 1-step IG."),
        ((0.3, 0, 0.2, 0.5), "differ most on “hot”, which gets 80% and 50% of their totals."),
        ((0, 0, 0.25, 0.75), "Attention and 1-step IG agree"),
    ],
)
def test_describe_disagreement_reports_what_differs(step_scores, expected):
    methods = {"attention": (0, 0, 0.2, 0.8), "step1": step_scores}
    assert expected in describe_disagreement(EXPLANATION, methods)


def test_long_text_lists_top_words_and_largest_differences():
    explanation = build_explanation(" ".join(f"w{index}" for index in range(120)))
    methods = {
        method: tuple(float(index == top_word) for index in range(120))
        for method, top_word in (("attention", 50), ("step1", 100))
    }
    table = parse_html(render_method_table(explanation, methods, "bad"))
    marked_words = [span.text for span in table.findall(".//tr[@class='marked']/th/span")]
    assert marked_words == ["w50", "w100"]
    labels = plot_score_bars(explanation, methods).x
    assert len(table.findall(".//tbody/tr")) == len(labels) < 10


def test_describe_shuffles_counts_changed_labels():
    shuffles = [AttentionShuffle((), {"bad": p, "good": 1 - p}) for p in (0.2, 0.6, 0.7)]
    assert describe_shuffles(EXPLANATION, shuffles) == (
        "The label changes in 1 of 3 shuffles. The probability of bad goes from 90.0% to 50.0% on "
        "average."
    )


@pytest.mark.parametrize(
    ("setting", "change", "shift", "expected"),
    [
        ("k", 0.005, 0.08, "barely moves the probability (at most 0.5 points)"),
        ("k", 0.165, 0.1, "moves the probability by up to 16.5 points"),
        ("alpha", 0.0, 0.01, "already close to its span's mean"),
        ("alpha", 0.1, 0.4, "40% of the importance within spans, most over “not hot”"),
        ("tau1", 0.01, 0.0, "hardly depends on the graph"),
    ],
)
def test_describe_setting_effect_states_the_measured_size(setting, change, shift, expected):
    curve = SensitivityCurve(setting, (0.1, 1), 1, {"bad": (0.5, 0.5 + change)})
    effect = SettingEffect(curve, shift, most_reduced_word=3)
    assert expected in setting_figures.describe_setting_effect(EXPLANATION, effect)


def test_dimension_map_lights_only_the_top_k_dimensions():
    def count_lit_pixels(k):
        explanation = replace(EXPLANATION, settings=Settings(k, 1.0, (1.0,)))
        figure = setting_figures.plot_dimension_map(explanation, 1, np.ones((1, 4, 8)))
        pixels = np.asarray(Image.open(io.BytesIO(figure.to_png())).convert("RGB"))
        return (pixels == ImageColor.getrgb(IMPORTANCE_COLOR)).all(-1).sum()

    assert count_lit_pixels(6) / count_lit_pixels(2) == pytest.approx(3, rel=0.1)


def test_graph_wraps_a_long_sentence_and_escapes_words():
    explanation = build_explanation(" ".join(['<b>"&word'] * 40))
    assert plot_dependency_graph(explanation, 1).width <= WRAP_WIDTH
    editor = parse_html(render_graph_editor(explanation, "step1"))
    names = [node.get("aria-label") for node in editor.findall(".//g[@class='node']")]
    assert names == ['<b>"&word'] * 40
    assert len(editor.findall(".//g[@class='arc'][@role='button']")) == 39


def test_counterfactual_marks_only_the_changed_words():
    html = parse_html(render_counterfactual(EXPLANATION, build_explanation("tea was so very hot")))
    assert (html.findtext(".//del"), html.findtext(".//ins")) == ("not", "so very")
    marked_words = html.findall(".//div[@data-method='attention']//span[@class='changed']")
    assert [span.text for span in marked_words] == ["not", "so", "very"]
