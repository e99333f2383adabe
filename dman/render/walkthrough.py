"""The stages of a model, each with its equations and their values for one explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isclose

from dman.render.dependency_graph import plot_dependency_graph, plot_weighted_graph
from dman.render.explanation_figures import plot_span_scores, plot_word_scores
from dman.render.figure_base import Figure
from dman.render.style import METHOD_DESCRIPTIONS, format_percent, truncate_text
from dman.render.templating import render_template
from dman.schemas.explanations import Explanation

_MAX_LISTED_TERMS = 4  # a longer span's sum is shown as its total
# The source stage, the target stage and the label of each connection that bypasses a stage.
_SKIP_CONNECTIONS = ((0, 4, "word vectors"), (1, 5, "the last block's output"))


@dataclass(frozen=True)
class Stage:
    """One stage of a model.

    Attributes:
        title: Its name.
        output: A few words on its result, for the diagram.
        description: What it computes.
        equations: LaTeX, with the equation numbers of the paper.
        result: A sentence on its result. It may contain the user's words.
        calculations: LaTeX of the equations with numbers substituted. It never contains words.
        figures: Figures of its result, by key.
    """

    title: str
    output: str
    description: str
    equations: Sequence[str] = ()
    result: str = ""
    calculations: Sequence[str] = ()
    figures: Mapping[str, Figure] = field(default_factory=dict)


def render_diagram(stages: Sequence[Stage], has_steps: bool) -> str:
    """Render `stages` as a flow diagram. `has_steps` adds DMAN's skip connections."""
    connections = _SKIP_CONNECTIONS if has_steps else ()
    return render_template("model_diagram", stages=stages, skip_connections=connections)


def build_baseline_stages(explanation: Explanation) -> list[Stage]:
    """Describe a model that has no attribution steps, from the word scores that it returns."""
    graph_names = explanation.graph_score_names
    attention = {
        name: scores for name, scores in explanation.model_scores.items() if name not in graph_names
    }
    graph = Stage(
        "Graph convolution",
        f"{len(explanation.edges)} edges",
        "A graph network passes each word's vector along the edges, scaled by the word's weight.",
        figures={name: plot_weighted_graph(explanation, name) for name in graph_names},
    )
    return [
        Stage(
            "Encoder",
            f"{len(explanation.span_ids):,} words",
            "A pretrained transformer gives each word a vector that depends on its context.",
        ),
        *([graph] if graph_names else []),
        Stage(
            "Attention",
            _describe_top_word(explanation, explanation.model_scores["attention"]),
            " ".join(METHOD_DESCRIPTIONS.get(name, "") for name in attention),
            figures={"attention": plot_word_scores(explanation, attention, "Attention")},
        ),
        Stage(
            "Classifier",
            _describe_prediction(explanation),
            "A classification head turns the result into a probability for each label.",
        ),
    ]


def build_dman_stages(
    explanation: Explanation, word: int, step_number: int, hidden_size: int, temperature: float
) -> list[Stage]:
    """Describe DMAN's six stages.

    Args:
        explanation: An explanation that has steps.
        word: Index in the window of the word whose values are substituted.
        step_number: The step whose values are substituted, from 1.
        hidden_size: The size of a word's vector.
        temperature: The calibration temperature, which divides the logits.

    Returns:
        The stages in order of execution.
    """
    word_count = len(explanation.span_ids)
    return [
        Stage(
            "Encoder",
            f"{word_count:,} words × {hidden_size} dimensions",
            "A pretrained transformer gives each of the n words a vector of d dimensions.",
            [r"E_0 = (e_1, \dots, e_n) \in \mathbb{R}^{n \times d}"],
            f"The encoder reads {word_count:,} of the text's {len(explanation.words):,} words.",
            [rf"n = {word_count}, \quad d = {hidden_size}"],
        ),
        _build_attention_stage(explanation, word, step_number),
        _build_attribution_stage(explanation, word, step_number),
        _build_span_stage(explanation, word, step_number),
        _build_graph_stage(explanation, word, step_number),
        Stage(
            "Classifier",
            _describe_prediction(explanation),
            "A linear layer reads the graph's output H beside the last block's. The temperature T "
            "is not in the paper: it calibrates the probabilities on validation data.",
            [
                r"z = [H, E_k] \qquad (14)",
                r"\hat y = \mathrm{softmax}((W_z z + b_z) / T) \qquad (15)",
            ],
            f"The labels are {', '.join(explanation.probabilities)}.",
            [
                f"T = {temperature:g}",
                rf"\hat y = ({', '.join(f'{p:.3f}' for p in explanation.probabilities.values())})",
            ],
        ),
    ]


def _build_attention_stage(explanation: Explanation, word: int, step_number: int) -> Stage:
    steps = explanation.steps
    attention = {f"block{number}": step.attention for number, step in enumerate(steps, start=1)}
    return Stage(
        "Attention blocks",
        f"first prediction: {explanation.attribution_target}",
        "Block k applies self-attention and a feed-forward network to E, the previous block's "
        "output. The last block makes a first prediction, whose probability is F.",
        [
            r"a = \mathrm{softmax}\big(E W^q (E W^{key})^\top / \sqrt{d_{key}}\big)",
            r"E'_k = a\, E W^v \qquad (2)",
            r"E_k = \mathrm{FFN}(E'_k) \qquad (3)",
        ],
        f"The first prediction is {explanation.attribution_target}. In block {step_number}, the "
        f"attention to {_quote_word(explanation, word)} is:",
        [f"a_i = {steps[step_number - 1].attention[word]:.3f}"],
        {"attention": plot_word_scores(explanation, attention, "Attention from the aspect")},
    )


def _build_attribution_stage(explanation: Explanation, word: int, step_number: int) -> Stage:
    step = explanation.steps[step_number - 1]
    methods = {
        name: scores for name, scores in explanation.window_scores.items() if name != "attention"
    }
    is_normalized = isclose(sum(step.word_scores), 1, abs_tol=1e-3)
    relation = r"\propto" if is_normalized else "="
    return Stage(
        "Attribution",
        _describe_top_word(explanation, step.word_scores),
        "Integrated Gradients (IG) scales a block's input E from zero to its value, and attributes "
        "the change in F to dimension j of word i. A word's score is the sum of its K largest "
        f"absolute attributions{', normalized over the words' if is_normalized else ''}.",
        [
            r"\mathrm{IG}_{ij} = e_{ij} \int_0^1 \frac{\partial F}{\partial e_{ij}}(tE)\, dt"
            r" \qquad (4)",
            rf"v_i {relation} \sum \mathrm{{TopK}}_j\, |\mathrm{{IG}}_{{ij}}| \qquad (6)",
        ],
        f"The attributions sum to the change in F, with an error of {step.convergence_error:.3f}. "
        f"K = {explanation.settings.k} keeps {step.top_k_mass:.1%} of their magnitude. Word i "
        f"is {_quote_word(explanation, word)}.",
        [f"F(E) - F(0) = {step.output_delta:.3f}", f"v_i = {step.word_scores[word]:.3f}"],
        {"steps": plot_word_scores(explanation, methods, "Attribution, after Top-K")},
    )


def _build_span_stage(explanation: Explanation, word: int, step_number: int) -> Stage:
    step, settings = explanation.steps[step_number - 1], explanation.settings
    alpha, tau = settings.alpha, settings.tau[step_number - 1]
    span = next(span for span in explanation.span_ranges if word in span)
    scores = [step.word_scores[index] for index in span]
    terms = scores if len(scores) <= _MAX_LISTED_TERMS else [sum(scores)]
    total = " + ".join(f"{term:.3f}" for term in terms)
    span_text = truncate_text(" ".join(explanation.display_words[span.start : span.stop]), 60)
    return Stage(
        "Span scores",
        f"α = {alpha:g}, τ = {tau:g}",
        "A span S is a phrase from the parser. α mixes a word's score with the mean of its span, "
        "and the temperature τ scales the result.",
        [
            r"\hat v_i = \frac{1}{|S|} \sum_{j \in S} v_j \qquad (8)",
            r"\bar v_i = \frac{\alpha v_i + (1 - \alpha) \hat v_i}{\tau} \qquad (9)",
        ],
        f"The span of {_quote_word(explanation, word)} is “{span_text}”.",
        [
            rf"\hat v_i = \frac{{{total}}}{{{len(span)}}} = {step.span_scores[word]:.3f}",
            rf"\bar v_i = \frac{{{alpha:g} \cdot {step.word_scores[word]:.3f} + {1 - alpha:g} "
            rf"\cdot {step.span_scores[word]:.3f}}}{{{tau:g}}} = {step.mixed_scores[word]:.1f}",
        ],
        {"spans": plot_span_scores(explanation, step_number)},
    )


def _build_graph_stage(explanation: Explanation, word: int, step_number: int) -> Stage:
    neighbors = {index for edge in explanation.edges if word in edge[:2] for index in edge[:2]}
    recipients = ", ".join(_quote_word(explanation, index) for index in sorted(neighbors | {word}))
    weight = explanation.steps[step_number - 1].mixed_scores[word]
    return Stage(
        "Graph convolution",
        f"{len(explanation.edges)} weighted edges",
        "A is 1 between a word and itself, and between words that the dependency tree joins. Layer "
        "k of a graph convolutional network (GCN) passes each word's vector along its edges, "
        "weighted by its score at step k. The first layer reads the encoder's vectors.",
        [
            r"A^k_{ji} \propto \bar v_i\, A_{ji} \qquad (11)",
            r"h^k_j = \mathrm{ReLU}\Big(\sum_i A^k_{ji} W^k h^{k-1}_i + b^k\Big) \qquad (12)",
        ],
        f"The vector of {_quote_word(explanation, word)} reaches {recipients} with the weight:",
        [rf"A^{step_number}_{{ji}} \propto {weight:.1f}"],
        {"graph": plot_dependency_graph(explanation, step_number)},
    )


def _quote_word(explanation: Explanation, word: int) -> str:
    return f"“{truncate_text(explanation.display_words[word], 24)}”"


def _describe_top_word(explanation: Explanation, scores: Sequence[float]) -> str:
    words = explanation.select_top_words(tuple(scores), 1)
    return f"top word: {_quote_word(explanation, words[0])}" if words else "no unique top word"


def _describe_prediction(explanation: Explanation) -> str:
    label = explanation.prediction
    return f"{label}, {format_percent(explanation.probabilities[label])}"
