"""Figures of explanations, shared by the app, the CLI and the Python API."""

from collections.abc import Mapping, Sequence

from dman.analysis.disagreement import compute_shares, select_listed_words
from dman.analysis.random_baseline import summarize_random_curves
from dman.render.chart import Chart, Series
from dman.render.colors import GRAY, get_label_styles, get_method_color
from dman.render.dependency_graph import plot_dependency_graph, plot_weighted_graph
from dman.render.figure_base import Figure
from dman.render.heatmap import HeatmapRow, plot_heatmap
from dman.render.notes import mark_implicit
from dman.render.style import MIN_EFFECT_SIZE, format_percent, get_display_name, truncate_text
from dman.render.svg import SvgFigure
from dman.schemas.diagnostics import (
    SIGNED_METHODS,
    CaptumAttributions,
    Faithfulness,
    Scores,
    SensitivityCurve,
)
from dman.schemas.explanations import ExplainedText, Explanation

_IMPORTANCE_LEGEND = "Shading shows importance within a row, regardless of the label."


def plot_report_figures(report: ExplainedText) -> dict[str, Figure]:
    """Plot every figure of a report. An aspect's figure names start with its number, from 1."""
    figures = {
        f"{number}-{name}": figure
        for number, explanation in enumerate(report, start=1)
        for name, figure in plot_explanation_figures(explanation).items()
    }
    return figures | plot_shared_figures(report)


def plot_shared_figures(report: ExplainedText) -> dict[str, Figure]:
    """Plot the figures that compare aspects. There are none for fewer than two aspects."""
    if len(report) < 2:
        return {}
    return {"aspects": plot_aspect_heatmap(report.explanations, report[0].main_method)}


def plot_explanation_figures(explanation: Explanation) -> dict[str, Figure]:
    """Plot every figure for which `explanation` has data. The keys are valid file names."""
    checks, methods = explanation.checks, explanation.window_scores
    additional_methods = (
        explanation.collect_additional_scores(checks.encoder_attention) if checks else {}
    )
    figures: dict[str, Figure] = {
        "words": plot_word_scores(explanation, additional_methods | methods),
        "bars": plot_score_bars(explanation, methods),
        "tree": plot_dependency_graph(explanation, None),
    }
    for step_number in range(1, len(explanation.steps) + 1):
        figures[f"graph{step_number}"] = plot_dependency_graph(explanation, step_number)
        figures[f"spans{step_number}"] = plot_span_scores(explanation, step_number)
    figures |= {
        name: plot_weighted_graph(explanation, name) for name in explanation.graph_score_names
    }
    if checks:
        figures["references"] = plot_signed_attributions(explanation, checks.captum_attributions)
        figures["deletion"] = plot_deletion_curves(explanation, checks.faithfulness)
        figures |= {
            f"response-{curve.setting}": plot_sensitivity_curve(curve)
            for curve in checks.sensitivity_curves
        }
    return figures


def plot_word_scores(
    explanation: Explanation, methods: Mapping[str, Scores], title: str = ""
) -> SvgFigure:
    """Plot a heatmap with a row for each of `methods`. `title` defaults to the prediction."""
    rows = [
        HeatmapRow(get_display_name(method), scores, is_signed=method in SIGNED_METHODS)
        for method, scores in methods.items()
    ]
    title = title or f"Why {_format_prediction(explanation)}"
    legend = _IMPORTANCE_LEGEND + ("" if explanation.start is None else " The aspect is bold.")
    return _plot_window_heatmap(explanation, title, legend, rows)


def plot_score_bars(explanation: Explanation, methods: Mapping[str, Scores]) -> Chart:
    """Plot each of `methods` as bars of its words' shares. A long text shows only some words."""
    words, labels = select_listed_words(explanation, methods), explanation.display_words
    series = [
        Series(get_display_name(method), [shares[word] for word in words], get_method_color(method))
        for method, shares in compute_shares(methods).items()
    ]
    title = f"Importance for “{truncate_text(explanation.subject)}”"
    x_title = "top words and largest differences" if len(words) < len(labels) else ""
    return Chart(title, x_title, "normalized importance", [labels[word] for word in words], series)


def plot_signed_attributions(
    explanation: Explanation, attributions: CaptumAttributions
) -> SvgFigure:
    """Plot Captum's signed attributions as a heatmap with one scale for probabilities."""
    methods, label = attributions.scores, attributions.label
    in_probability = [scores for method, scores in methods.items() if method != "gradient_x_input"]
    scale = max(0.1, *(abs(score) for scores in in_probability for score in scores))
    rows = [
        HeatmapRow(get_display_name(method), scores, is_signed=True, scale=scale)
        if method != "gradient_x_input"
        else HeatmapRow("Gradient × input (log-odds)", scores, is_signed=True)
        for method, scores in methods.items()
    ]
    legend = (
        f"Purple (+) is evidence for {label}, teal (−) against it, as a change in probability. "
        f"Input IG's convergence error is {attributions.convergence_error:.3f}."
    )
    title = f"Evidence that “{truncate_text(explanation.subject)}” is {label}, from Captum"
    return _plot_window_heatmap(explanation, title, legend, rows)


def plot_aspect_heatmap(explanations: Sequence[Explanation], method: str) -> SvgFigure:
    """Plot one method's word scores for several aspects of the same text.

    Args:
        explanations: One for each row of the heatmap.
        method: A key of `Explanation.window_scores`.

    Returns:
        A heatmap with a column for each word that is in any aspect's window.
    """
    word_indices = sorted(
        {index for result in explanations for index in range(*result.window_range)}
    )
    rows = []
    for explanation in explanations:
        scores = dict(
            zip(range(*explanation.window_range), explanation.window_scores[method], strict=True)
        )
        start, end = (explanation.window_range[0] + index for index in explanation.aspect_words)
        columns = {column for column, index in enumerate(word_indices) if start <= index < end}
        prefix = "implicit, " if explanation.implicit else ""
        name = f"{truncate_text(explanation.subject, 18)} ({prefix}{explanation.prediction})"
        rows.append(HeatmapRow(name, [*map(scores.get, word_indices)], outlined_columns=columns))
    legend = (
        f"{_IMPORTANCE_LEGEND} Shading on another aspect's opinion indicates leakage. "
        "The row's aspect is outlined; – marks a word outside its window."
    )
    text, offsets = explanations[0].text, explanations[0].words
    words = [text[slice(*offsets[index])] for index in word_indices]
    return plot_heatmap(
        f"Word scores of all aspects: {get_display_name(method)}", legend, words, rows
    )


def plot_span_scores(explanation: Explanation, step_number: int) -> SvgFigure:
    """Plot the word, span and mixed scores (eq. 8–9) of a step. `step_number` starts at 1."""
    step, settings = explanation.steps[step_number - 1], explanation.settings
    tau, scale = settings.tau[step_number - 1], max(step.word_scores)
    unscaled_mix = explanation.applied_scores[f"step{step_number}"]
    rows = [
        HeatmapRow("word score", step.word_scores, scale=scale),
        HeatmapRow("span score", step.span_scores, scale=scale),
        HeatmapRow(f"mix, α = {settings.alpha:g}", unscaled_mix, scale=scale),
    ]
    legend = (
        "Brackets mark multi-word spans, and shading shows importance. "
        f"The graph's edge weights are the mix divided by τ = {tau:g}."
    )
    method_name = get_display_name(f"step{step_number}")
    title = f"Spans for “{truncate_text(explanation.subject)}”: {method_name}"
    return _plot_window_heatmap(explanation, title, legend, rows, explanation.span_ids)


def plot_sensitivity_curve(curve: SensitivityCurve) -> Chart:
    """Plot the label probabilities against one setting, on a fixed y-axis from 0 to 1."""
    styles = get_label_styles(tuple(curve.probabilities))
    series = [Series(label, y, styles[label].color) for label, y in curve.probabilities.items()]
    name, effect_size = get_display_name(curve.setting), curve.probability_range
    effect = "has a negligible effect" if effect_size < MIN_EFFECT_SIZE else "has an effect"
    magnitude = f"up to {100 * effect_size:.1f}" if effect_size >= 0.001 else "under 0.1"
    return Chart(
        f"{name} {effect}: {magnitude} points",
        f"{name} (dotted: current value {curve.current:g})",
        "probability",
        curve.values,
        series,
        y_range=(-0.03, 1.03),
        log_x=curve.setting.startswith("tau"),
        reference_x=curve.current,
        height=290,
    )


def plot_deletion_curves(explanation: Explanation, faithfulness: Faithfulness) -> Chart:
    """Plot each method's deletion curve and the random baseline."""
    series = [
        Series(get_display_name(method), result.curve, get_method_color(method))
        for method, result in faithfulness.methods.items()
    ]
    baseline = summarize_random_curves(faithfulness)
    band = baseline.lower_quartile, baseline.upper_quartile
    name = "Random (interquartile range shaded)"
    series.append(Series(name, baseline.mean, GRAY, dashed=True, band=band))
    return Chart(
        f"Deletion curves for “{truncate_text(explanation.subject)}”: steeper is more faithful",
        "words masked",
        f"probability of {faithfulness.label}",
        range(len(baseline.mean)),
        series,
        y_range=(-0.03, 1.03),
        height=380,
    )


def _format_prediction(explanation: Explanation) -> str:
    confidence = format_percent(explanation.probabilities[explanation.prediction])
    name = mark_implicit(f"“{truncate_text(explanation.subject)}”", explanation.implicit)
    return f"{name} is {explanation.prediction} ({confidence})"


def _plot_window_heatmap(
    explanation: Explanation,
    title: str,
    legend: str,
    rows: list[HeatmapRow],
    span_ids: Sequence[int] | None = None,
) -> SvgFigure:
    aspect_indices = range(*explanation.aspect_words)
    return plot_heatmap(title, legend, explanation.display_words, rows, aspect_indices, span_ids)
