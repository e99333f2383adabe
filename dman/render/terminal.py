"""Terminal output. Top words are listed with their scores, for terminals without color."""

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dman.render.colors import get_label_styles
from dman.render.notes import CATEGORY_ABSENT_NOTE, list_report_notes
from dman.render.style import format_probabilities, get_display_name, replace_unprintable
from dman.render.text_table import TextTable
from dman.schemas.diagnostics import Scores
from dman.schemas.explanations import (
    NO_ASPECT_MESSAGE,
    TOO_SHORT_VERDICT,
    ExplainedText,
    Explanation,
)

# (minimum fraction of the highest score, Rich style)
_HIGHLIGHT_STYLES = (
    (0.6, "white on #6a3fb5"),
    (0.25, "black on #b79ce6"),
    (0.08, "black on #e4d9f7"),
)


def print_report(report: ExplainedText, second_report: ExplainedText | None = None) -> None:
    """Print each aspect's prediction and word scores.

    Args:
        report: The explanations.
        second_report: Another model's explanations of the same text, to print and compare.
    """
    console = _create_console()
    if second_report is None:
        _print_explanations(console, report)
        return
    from dman.render.model_comparison import describe_agreement  # imports pandas

    for model_report in (report, second_report):
        console.rule(replace_unprintable(model_report.provenance.model))
        _print_explanations(console, model_report)
    agreement = describe_agreement(report, second_report)
    console.print(f"\n{replace_unprintable(agreement)}", style="bold")


def print_tables(*text_tables: TextTable) -> None:
    """Print tables with their titles and notes."""
    console = _create_console()
    for text_table in text_tables:
        table = Table(box=SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for name in text_table.header:
            table.add_column(replace_unprintable(name), overflow="fold")
        for row in text_table.rows:
            table.add_row(*map(replace_unprintable, row))
        console.print(f"\n{replace_unprintable(text_table.title)}", style="bold")
        if text_table.rows:
            console.print(table)
        console.print(replace_unprintable(text_table.note) or ("" if text_table.rows else "None."))


def _create_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def _print_explanations(console: Console, report: ExplainedText) -> None:
    if not report.explanations:
        console.print(NO_ASPECT_MESSAGE)
    for explanation in report:
        console.print(_format_header(explanation))
        table = Table.grid(padding=(0, 2), pad_edge=True)
        for method, scores in explanation.window_scores.items():
            top_words = _format_top_words(explanation, scores)
            table.add_row(
                get_display_name(method), top_words, _highlight_words(explanation, scores)
            )
        console.print(table)
        for note in _list_notes(explanation):
            console.print(f"  {replace_unprintable(note)}", style="dim")
        console.print()
    console.print(*map(replace_unprintable, list_report_notes(report)), style="dim", sep="\n")


def _format_header(explanation: Explanation) -> Text:
    label, probabilities = explanation.prediction, explanation.probabilities
    style = get_label_styles(tuple(probabilities))[label]
    return Text.assemble(
        (" ".join(replace_unprintable(explanation.aspect).split()) or "Whole text", "bold"),
        "  " if explanation.start is None else f" ({explanation.start}–{explanation.end})  ",
        "implicit  " if explanation.implicit else "",
        (f"{style.symbol} {replace_unprintable(label)}", f"bold {style.color}"),
        f"  {replace_unprintable(format_probabilities(probabilities, ', '))}",
    )


def _format_top_words(explanation: Explanation, scores: Scores) -> str:
    """Format a method's top words with their scores, or state that it has none."""
    words, top_words = explanation.display_words, explanation.select_top_words(scores)
    items = [f"{words[index]} {scores[index]:.2f}" for index in top_words]
    return replace_unprintable(", ".join(items)) or "no top word"


def _highlight_words(explanation: Explanation, scores: Scores) -> Text:
    line, position, max_score = Text(), explanation.window_offsets[0][0], max(scores)
    for index, (start, end) in enumerate(explanation.window_offsets):
        styles = (style for low, style in _HIGHLIGHT_STYLES if scores[index] > low * max_score)
        style = next(styles, "")
        if index in range(*explanation.aspect_words):
            style += " bold underline"
        if start > position:
            line.append(" ")
        line.append(replace_unprintable(explanation.text[start:end]), style)
        position = end
    return line


def _list_notes(explanation: Explanation) -> list[str]:
    notes = []
    if errors := ", ".join(f"{error:.3f}" for error in explanation.convergence_errors.values()):
        notes.append(
            f"IG explains {explanation.attribution_target}; convergence error by step: {errors}."
        )
    if explanation.is_category_absent:
        notes.append(CATEGORY_ABSENT_NOTE)
    if omitted_count := len(explanation.words) - len(explanation.span_ids):
        notes.append(f"{omitted_count:,} words are outside the window around the aspect.")
    if explanation.checks and explanation.is_too_short_to_test:
        notes.append(TOO_SHORT_VERDICT)
    elif explanation.checks:
        results = explanation.checks.faithfulness.methods
        notes += [
            f"{get_display_name(method)}. {result.verdict}" for method, result in results.items()
        ]
    return notes
