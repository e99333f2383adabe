"""Comparison of two models, on one text and on a dataset."""

from itertools import zip_longest
from math import floor

from markupsafe import Markup

from dman.analysis.model_comparison import ModelComparison
from dman.render.cards import render_card, render_card_legend
from dman.render.notes import mark_implicit
from dman.render.style import truncate_text
from dman.render.templating import render_template
from dman.render.text_table import TextTable
from dman.schemas.evaluation import PairedAccuracy
from dman.schemas.explanations import NO_ASPECT_MESSAGE, ExplainedText


def render_paired_cards(first: ExplainedText, second: ExplainedText) -> str:
    """Render two models' cards for the same text in two columns."""
    card_columns = (
        [Markup(render_card(result)) for result in report] for report in (first, second)
    )
    return render_template(
        "model_comparison",
        summary=describe_agreement(first, second),
        model_names=(first.provenance.model, second.provenance.model),
        card_pairs=[*zip_longest(*card_columns)],
        empty_text=NO_ASPECT_MESSAGE,
        legend=render_card_legend([*first, *second]),
    )


def describe_agreement(first: ExplainedText, second: ExplainedText) -> str:
    """Describe the aspects of one text on which two models disagree."""
    if first.provenance.is_whole_text != second.provenance.is_whole_text:
        return "One model classifies the whole text, and the other each aspect."
    if first.provenance.uses_categories != second.provenance.uses_categories:
        return "One model takes terms and the other categories, so each has its own aspects."
    if not first.explanations:
        return "There is no aspect to compare them on."
    labels = first.provenance.labels
    if not labels.is_comparable(second.provenance.labels):
        return "The models have different labels. Rename them to compare the predictions."
    differences = [
        f"“{truncate_text(left.subject)}” ({left.prediction} versus {right.prediction})"
        for left, right in zip(first, second, strict=True)
        if left.prediction != labels.match_name(right.prediction)
    ]
    sentences = ["They agree." if first.provenance.is_whole_text else "They agree on every aspect."]
    if differences:
        sentences = [f"They disagree on {', '.join(differences)}."]
    for report, other_report in ((first, second), (second, first)):
        names = ", ".join(
            f"“{truncate_text(explanation.aspect)}”"
            for explanation, other in zip(report, other_report, strict=True)
            if explanation.implicit and not other.implicit
        )
        if names:
            sentences.append(f"Only {report.provenance.model} marks {names} as implicit.")
    return " ".join(sentences)


def describe_significance(first_name: str, second_name: str, accuracy: PairedAccuracy) -> str:
    """Describe whether the difference in `accuracy` is significant, and which model is better."""
    p_value = floor(1000 * accuracy.p_value) / 1000  # rounding would show 0.0496 as 0.050
    test = f"McNemar's exact test, p {f'= {p_value:.3f}' if p_value else '< 0.001'}"
    if not accuracy.significant:
        return f"The difference in accuracy is not significant ({test})."
    better_name = second_name if accuracy.gain.value > 0 else first_name
    return f"The difference in accuracy is significant, and “{better_name}” is better ({test})."


def build_accuracy_table(result: ModelComparison) -> TextTable:
    """Build the table of both models' accuracy, with the significance test in its note."""
    first_name, second_name = result.first.model, result.second.model
    unit = result.first.unit
    notes = [f"They disagree on {len(result.disagreements):,} of {result.count:,} {unit}s."]
    if result.second.unit != unit:
        notes.append(f"{second_name} gives each aspect the label of its whole text.")
    if result.unscored_count:
        notes.append(f"{second_name} could not score {result.unscored_count:,} more.")
    if result.training_overlap_count:
        notes.append(
            f"{result.training_overlap_count:,} are in a training set and are "
            "excluded from accuracy."
        )
    rows = []
    if accuracy := result.accuracy:
        rows = [
            (first_name, str(accuracy.first), f"{accuracy.only_first:,}"),
            (second_name, str(accuracy.second), f"{accuracy.only_second:,}"),
        ]
        notes += [
            f"On {result.labeled_count:,} labelled {unit}s, the second model's accuracy minus the "
            f"first's is {accuracy.gain.format_difference()} points.",
            describe_significance(first_name, second_name, accuracy),
        ]
    else:
        notes.append("There are no labels to compute accuracy from.")
    header = ("Model", "Accuracy", "Correct for this model only")
    return TextTable(f"{first_name} versus {second_name}", header, rows, " ".join(notes))


def build_disagreement_table(result: ModelComparison, page: slice) -> TextTable:
    """Build the table of the rows in `page` of `result.disagreements`."""
    frame = result.disagreements.iloc[page].fillna({"label": ""})
    rows = [
        (
            str(row),
            mark_implicit(truncate_text(aspect), implicit),
            truncate_text(text, 160),
            *labels,
        )
        for row, text, aspect, *labels, implicit in frame.itertuples(index=False)
    ]
    header = ("Row", "Aspect", "Text", "Label", result.first.model, result.second.model)
    note = f"{len(rows):,} of {len(result.disagreements):,} are shown."
    return TextTable("Disagreements", header, rows, note)
