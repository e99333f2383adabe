"""HTML fragments of an analysis. Buttons carry the actions that the Dataset page handles."""

from collections.abc import Iterable

from markupsafe import Markup

from dman.analysis.aspect_summary import AspectSummary
from dman.analysis.dataset_analysis import Analysis
from dman.analysis.example_filters import build_cell_filter
from dman.analysis.row_counts import REASON_DESCRIPTIONS
from dman.render.analysis_tables import (
    format_opinion_title,
    format_opinion_words,
)
from dman.render.colors import EDIT_COLOR, SERIES_COLORS, format_background, get_label_styles
from dman.render.highlighted_text import render_excerpt
from dman.render.html_components import format_action, render_table
from dman.render.style import format_percent
from dman.render.templating import get_macros, render_template
from dman.schemas.explanations import TOP_WORD_COUNT

_WHOLE_TEXT_LEGEND = (
    f'<p class="note"><span class="ramp"></span> marks the top {TOP_WORD_COUNT} words.</p>'
)
_ASPECT_LEGEND = (
    '<p class="note">The aspect is <span class="aspect">underlined</span>. '
    f'<span class="ramp"></span> marks its top {TOP_WORD_COUNT} words.</p>'
)
_MIN_CELL_OPACITY, _MAX_CELL_OPACITY = 0.08, 0.6


def render_confusion_matrix(analysis: Analysis, cell_value: str = "") -> str:
    """Render the confusion matrix, shaded by each cell's proportion of its row.

    Args:
        analysis: An analysis with metrics.
        cell_value: The value of the active cell filter, whose button is pressed, or "".

    Returns:
        A table in which each cell is a button with the action "cell:GOLD:PREDICTED".
    """
    labels, macros = analysis.provenance.labels.names, get_macros()
    rows = {
        gold: [
            macros.button(
                f"{count:,}",
                format_action("cell", gold, predicted),
                format_background(SERIES_COLORS[0], _compute_cell_opacity(count, sum(counts))),
                is_pressed=build_cell_filter(gold, predicted).value == cell_value,
            )
            for predicted, count in zip(labels, counts, strict=True)
        ]
        for gold, counts in zip(labels, analysis.metrics.confusion, strict=True)
    }
    return render_template("confusion_matrix", rows=rows)


def render_examples(
    analysis: Analysis,
    record_indices: Iterable[int],
    is_interactive: bool = False,
    hide_predictions: bool = False,
    show_exclusion_reasons: bool = False,
) -> str:
    """Render a table of records with their top words highlighted.

    Args:
        analysis: The analysis.
        record_indices: The indices in `analysis.entries` of the records to list.
        is_interactive: Whether to add buttons for "label:INDEX:LABEL" and "open:INDEX".
        hide_predictions: Whether to omit predictions and top words, for unbiased annotation.
        show_exclusion_reasons: Whether to state why the metrics exclude a scored record.

    Returns:
        An HTML fragment.
    """
    macros, label_styles, rows = (
        get_macros(),
        get_label_styles(analysis.provenance.labels.names),
        [],
    )
    for index in record_indices:
        record, label_text = analysis.entries[index], analysis.label_of(index) or ""
        row = [str(record.row), _render_record_text(analysis, index, hide_predictions)]
        if record.prediction:
            if show_exclusion_reasons:
                reason = analysis.frame["exclusion_reason"][index]
                row[1] += macros.note(REASON_DESCRIPTIONS.get(reason, reason or "Labelled now."))
            if not hide_predictions:
                badge = macros.badge(record.prediction, label_styles[record.prediction])
                row.append(
                    Markup("{}&nbsp;{}").format(badge, format_percent(max(record.probabilities)))
                )
            row.append(_render_label_buttons(analysis, index) if is_interactive else label_text)
            can_explain = not hide_predictions
        else:
            row += [record.status, label_text]
            can_explain = bool(record.text)
        if is_interactive and can_explain:
            row.append(macros.button("Explain", f"open:{index}"))
        rows.append(row)
    if hide_predictions:
        return render_table(("Row", "Text", "Label"), rows)
    return render_table(("Row", "Text", "Prediction", "Label"), rows) + get_legend(analysis)


def get_legend(analysis: Analysis) -> str:
    """Return the legend of the highlighted texts of `analysis`."""
    return _WHOLE_TEXT_LEGEND if analysis.provenance.is_whole_text else _ASPECT_LEGEND


def render_corrections(analysis: Analysis, record_indices: Iterable[int]) -> str:
    """Render a table of corrected records, each with a button for the action "undo:INDEX"."""
    rows = [
        (
            str(analysis.entries[index].row),
            _render_record_text(analysis, index, hide_top_words=True),
            analysis.entries[index].label or "(none)",
            f"→ {analysis.label_of(index)}",
            get_macros().button("Undo", format_action("undo", index)),
        )
        for index in record_indices
    ]
    return render_table(("Row", "Text", "Label in the file", "Your label"), rows)


def render_summary_card(analysis: Analysis, summary: AspectSummary) -> str:
    """Render the counts, opinion words and example texts of one of `analysis.findings()`."""
    label_counts = " · ".join(f"{count:,} {label}" for label, count in summary.counts.items())
    columns = [
        (
            format_opinion_title(label),
            format_opinion_words(summary, label),
            [_render_record_text(analysis, index) for index in record_indices],
        )
        for label, record_indices in summary.quotes.items()
    ]
    return render_template(
        "summary_card",
        summary=summary,
        proportions={label: count / summary.mentions for label, count in summary.counts.items()},
        label_styles=get_label_styles(analysis.provenance.labels.names),
        count_text=f"{summary.mentions:,} mentions: {label_counts}",
        columns=columns,
    )


def _compute_cell_opacity(count: int, row_total: int) -> float:
    return _MIN_CELL_OPACITY + _MAX_CELL_OPACITY * count / (row_total or 1)


def _render_label_buttons(analysis: Analysis, index: int) -> Markup:
    """Render one button for each label, abbreviated if the abbreviations are distinct."""
    labels, current_label, macros = (
        analysis.provenance.labels.names,
        analysis.label_of(index),
        get_macros(),
    )
    abbreviations = [label[:3] for label in labels]
    texts = abbreviations if len(set(abbreviations)) == len(labels) else labels
    buttons = (
        macros.button(
            text,
            format_action("label", index, label),
            format_background(EDIT_COLOR, 0.35) if label == analysis.corrections.get(index) else "",
            is_pressed=label == current_label,
        )
        for text, label in zip(texts, labels, strict=True)
    )
    return Markup('<span class="choices">{}</span>').format(Markup().join(buttons))


def _render_record_text(analysis: Analysis, index: int, hide_top_words: bool = False) -> Markup:
    record = analysis.entries[index]
    aspect, highlighted_words = (
        record.aspect_key or None,
        () if hide_top_words else record.top_words,
    )
    if isinstance(aspect, str):
        return get_macros().category_excerpt(
            aspect, render_excerpt(record.text, None, highlighted_words)
        )
    excerpt = render_excerpt(record.text, aspect, highlighted_words)
    return excerpt + " " + get_macros().implicit_tag() if record.implicit else excerpt
