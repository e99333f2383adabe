"""Small figures and one-line summaries of what K, α and τ do to one explanation."""

import io
from base64 import b64encode
from collections.abc import Sequence
from math import log

import numpy as np
from PIL import Image, ImageColor

from dman.render.colors import GRAY, IMPORTANCE_COLOR, get_label_styles
from dman.render.style import MIN_EFFECT_SIZE, get_display_name, truncate_text
from dman.render.svg import SvgFigure, draw_path, draw_rectangle, draw_text
from dman.schemas.diagnostics import SensitivityCurve, SettingEffect
from dman.schemas.explanations import Explanation

MIN_SCORE_SHIFT = 0.05  # a smaller fraction of the importance is described as negligible
MAX_ROWS = 12
_WIDTH, _LEFT, _RIGHT, _ROW_HEIGHT = 370, 76, 334, 13  # pixels


def describe_setting_effect(explanation: Explanation, effect: SettingEffect) -> str:
    """Say what a setting changes over its whole range and, if that is little, why."""
    curve, shift = effect.curve, f"{effect.score_shift:.0%} of the importance"
    change = curve.probability_range
    points = f"{100 * change:.1f} points" if change >= 0.001 else "0.1 points"
    is_negligible = change < MIN_EFFECT_SIZE
    probability = (
        f"barely moves the probability (at most {points})"
        if is_negligible
        else f"moves the probability by up to {points}"
    )
    if curve.setting == "k":
        if is_negligible:
            return f"Here K {probability}: over its whole range it shifts only {shift}."
        return f"Over its whole range, K shifts {shift} between words, and {probability}."
    if curve.setting != "alpha":
        name = f"Step {curve.setting.removeprefix('tau')}'s τ"
        reason = ", so this prediction hardly depends on the graph" if is_negligible else ""
        return f"{name} scales the edges, not the highlights. It {probability}{reason}."
    if all(len(span) == 1 for span in explanation.span_ranges):
        return "Here α has no effect: every span is a single word."
    if effect.score_shift < MIN_SCORE_SHIFT:
        return (
            f"Here α shifts only {shift}, because each word's score is already close to its "
            f"span's mean. It {probability}."
        )
    span = next(span for span in explanation.span_ranges if effect.most_reduced_word in span)
    phrase = truncate_text(explanation.get_phrase(span))
    reason = ", since each span keeps its total" if is_negligible else ""
    return f"α spreads up to {shift} within spans, most over “{phrase}”. It {probability}{reason}."


def plot_dimension_map(
    explanation: Explanation, step_number: int, dimension_scores: np.ndarray
) -> SvgFigure:
    """Plot a word-by-dimension map of the attribution, in which the top K dimensions are lit.

    Args:
        explanation: Provides the words and K.
        step_number: The step, from 1.
        dimension_scores: Absolute attributions, [step, word, dim], sorted in descending order.

    Returns:
        A figure with a row for each of at most `MAX_ROWS` top words.
    """
    scores, k = dimension_scores[step_number - 1], explanation.settings.k
    words = _select_rows(scores.sum(-1).tolist())
    height, size = _ROW_HEIGHT * len(words), scores.shape[-1]
    pixels = np.zeros((len(words), size, 4), np.uint8)
    pixels[:, :k, :3], pixels[:, k:, :3] = map(ImageColor.getrgb, (IMPORTANCE_COLOR, GRAY))
    pixels[..., 3] = 255 * (scores[words] / (scores.max() or 1)) ** (1 / 3)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    k_x = _LEFT + (_RIGHT - _LEFT) * k / size
    elements = [
        f'<image x="{_LEFT}" width="{_RIGHT - _LEFT}" height="{height}" preserveAspectRatio="none" '
        'image-rendering="optimizeSpeed" style="image-rendering:pixelated" '
        f'href="data:image/png;base64,{b64encode(file.getvalue()).decode()}"/>',
        draw_path(f"M{k_x:.1f} 0v{height + 4}", "currentColor", 1.5),
        draw_text(k_x, height + 15, f"K = {k} of {size}", font_size=11, anchor="middle"),
    ]
    kept_fractions = scores[:, :k].sum(-1) / scores.sum(-1).clip(min=1e-30)
    for row, word in enumerate(words):
        elements += _draw_row_labels(explanation, row, word, f"{kept_fractions[word]:.0%}")
    legend = (
        "Each word's dimensions, largest first (cube-root shading). The purple ones keep the share "
        f"at the right: {explanation.steps[step_number - 1].top_k_mass:.0%} overall."
    )
    title = f"Top-K dimensions of {get_display_name(f'step{step_number}')}"
    return SvgFigure(title, legend, _WIDTH, height + 18, tuple(elements))


def plot_span_mix(explanation: Explanation, step_number: int) -> SvgFigure:
    """Plot each word's own score, and its score after α mixes it with its span's mean."""
    step, method = explanation.steps[step_number - 1], f"step{step_number}"
    mixed_scores, words = explanation.applied_scores[method], _select_rows(step.span_scores)
    scale, elements = (_RIGHT - _LEFT - 8) / (max(step.word_scores) or 1), []
    for row, word in enumerate(words):
        y, own_width = _ROW_HEIGHT * row + 2, scale * step.word_scores[word]
        elements += [
            draw_rectangle(_LEFT + 8, y, scale * mixed_scores[word], 9, IMPORTANCE_COLOR, 0.85),
            draw_path(f"M{_LEFT + 8} {y}h{own_width:.1f}v9h{-own_width:.1f}z", "currentColor", 0.8),
            *_draw_row_labels(explanation, row, word, f"{mixed_scores[word]:.2f}"),
        ]
    for span in explanation.span_ranges:
        rows = [row for row, word in enumerate(words) if word in span]
        if len(rows) > 1:
            top, bottom = _ROW_HEIGHT * rows[0] + 2, _ROW_HEIGHT * (rows[-1] + 1) - 2
            elements.append(draw_path(f"M{_LEFT + 4} {top}h-4V{bottom}h4", GRAY, 1.5))
    legend = (
        f"Outline: the word's own score. Purple: its score at α = {explanation.settings.alpha:g}, "
        "mixed with its bracketed span's mean."
    )
    title = f"Word and span scores of {get_display_name(method)}"
    return SvgFigure(title, legend, _WIDTH, _ROW_HEIGHT * len(words) + 2, tuple(elements))


def plot_temperature_curve(curve: SensitivityCurve) -> SvgFigure:
    """Plot each label's probability against one step's τ, on a logarithmic axis."""
    low, high = min(*curve.values, curve.current), max(*curve.values, curve.current)
    left, right, top, bottom = 36, _RIGHT - 44, 8, 140

    def get_x(tau: float) -> float:
        return left + (right - left) * log(tau / low) / log(high / low)

    elements = []
    for probability in 0, 0.5, 1:
        y = bottom - (bottom - top) * probability
        elements += [
            draw_path(f"M{left} {y}H{right}", GRAY, 1, opacity=0.3),
            draw_text(left - 4, y + 4, f"{probability:.0%}", 10, anchor="end", is_muted=True),
        ]
    styles = get_label_styles(tuple(curve.probabilities))
    for index, (label, probabilities) in enumerate(curve.probabilities.items()):
        points = (
            f"{get_x(tau):.1f} {bottom - (bottom - top) * probability:.1f}"
            for tau, probability in zip(curve.values, probabilities, strict=True)
        )
        y, style = top + 4 + 15 * index, styles[label]
        elements += [
            draw_path(f"M{'L'.join(points)}", style.color, 2),
            f'<g fill="{style.color}">{draw_text(right + 6, y, style.symbol, 10)}</g>',
            draw_text(right + 19, y, truncate_text(label, 11), 11),
        ]
    x = get_x(curve.current)
    elements += [
        draw_path(f"M{x:.1f} {top}V{bottom + 4}", "currentColor", 1.5),
        draw_text(x, bottom + 16, f"τ = {curve.current:g}", 11, anchor="middle"),
    ]
    legend = f"Each label's probability as τ goes from {low:g} (strong edges) to {high:g} (weak)."
    title = f"Probabilities against {get_display_name(curve.setting)}"
    return SvgFigure(title, legend, _WIDTH, bottom + 20, tuple(elements))


def _select_rows(scores: Sequence[float]) -> list[int]:
    """Return the indices of the `MAX_ROWS` highest scores, in text order."""
    return sorted(sorted(range(len(scores)), key=lambda word: -scores[word])[:MAX_ROWS])


def _draw_row_labels(explanation: Explanation, row: int, word: int, value: str) -> list[str]:
    y, is_aspect = _ROW_HEIGHT * row + 10, word in range(*explanation.aspect_words)
    name = truncate_text(explanation.get_phrase(range(word, word + 1)), 11)
    return [
        draw_text(_LEFT - 5, y, name, font_size=11, anchor="end", is_bold=is_aspect),
        draw_text(_WIDTH - 2, y, value, font_size=10, anchor="end", is_muted=True),
    ]
