from dataclasses import replace

from dman.render.walkthrough import build_baseline_stages, build_dman_stages, render_diagram
from dman.schemas.explanations import Edge, Explanation, StepAttribution
from dman.schemas.settings import NO_SETTINGS, Settings

STEP = StepAttribution(
    attention=(0.1, 0.2, 0.7),
    word_scores=(0.1, 0.3, 0.6),
    span_scores=(0.1, 0.45, 0.45),
    mixed_scores=(2.0, 7.2, 10.8),
    top_k_mass=0.9,
    output_delta=0.5,
    convergence_error=0.01,
)
EXPLANATION = Explanation(
    text="soup very <b>$x$",
    start=0,
    end=4,
    probabilities={"negative": 0.2, "positive": 0.8},
    attribution_target="positive",
    settings=Settings(2, 0.6, (0.05,)),
    words=((0, 4), (5, 9), (10, 16)),
    window_range=(0, 3),
    aspect_words=(0, 1),
    steps=(STEP,),
    edges=(Edge(2, 1, "advmod"),),
    span_ids=(0, 1, 1),
)


def test_build_dman_stages_substitutes_values_of_word():
    *_, spans, graph, _ = build_dman_stages(EXPLANATION, 2, 1, hidden_size=8, temperature=1.5)
    assert spans.calculations == [
        r"\hat v_i = \frac{0.300 + 0.600}{2} = 0.450",
        r"\bar v_i = \frac{0.6 \cdot 0.600 + 0.4 \cdot 0.450}{0.05} = 10.8",
    ]
    assert "reaches “very”, “<b>$x$” with" in graph.result


def test_build_dman_stages_keeps_words_out_of_markup():
    stages = build_dman_stages(EXPLANATION, 2, 1, hidden_size=8, temperature=1.5)
    assert "top word: “&lt;b&gt;$x$”" in render_diagram(stages, has_steps=True)
    for stage in stages:
        assert "$x$" not in "".join([stage.description, *stage.equations, *stage.calculations])


def test_build_baseline_stages_omits_graph_without_graph_scores():
    scores = {"attention": STEP.attention}
    explanation = replace(EXPLANATION, steps=(), settings=NO_SETTINGS, model_scores=scores)
    titles = [stage.title for stage in build_baseline_stages(explanation)]
    assert titles == ["Encoder", "Attention", "Classifier"]
