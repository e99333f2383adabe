"""Explanatory text that the app, the terminal and the HTML exports share."""

from collections.abc import Sequence

from dman.render.style import truncate_text
from dman.schemas.explanations import ExplainedText, Explanation
from dman.schemas.provenance import Provenance
from dman.schemas.settings import Settings

IMPLICIT_NOTE = (
    "An implicit aspect is an opinion whose target is not named, such as “too expensive”. "
    "Its own words count as evidence."
)
CATEGORY_ABSENT_NOTE = (
    "The text is probably not about this category, so its predicted label is unreliable."
)
_OPINION_SUPERVISION_NOTE = (
    "Each attribution step of this model was trained toward opinion words in the annotations, so "
    "a plausible highlight is not evidence of faithfulness. The deletion test measures whether the "
    "prediction depends on the highlighted words."
)
_OCCLUSION_SUPERVISION_NOTE = (
    "This model's 1-step IG was trained mostly toward occlusion scores, to show what the "
    "prediction depends on. Occlusion and the deletion test both mask words, so the test favors "
    "1-step IG: also check it by removing words from the text. Its 2-step IG was trained toward "
    "opinion words in the annotations, to locate the opinion, so its plausibility is not evidence "
    "of faithfulness."
)


def list_supervision_notes(provenance: Provenance) -> list[str]:
    """Return one note on the model's attribution supervision, or none if it had none."""
    if not provenance.attribution_supervised:
        return []
    if provenance.occlusion_supervised:
        return [_OCCLUSION_SUPERVISION_NOTE]
    return [_OPINION_SUPERVISION_NOTE]


def list_report_notes(report: ExplainedText) -> list[str]:
    """Return the footnotes of a report: implicit aspects, supervision and provenance."""
    notes = [IMPLICIT_NOTE] if any(explanation.implicit for explanation in report) else []
    if report.explanations:
        notes += list_supervision_notes(report.provenance)
    return [*notes, format_provenance(report.provenance, report.settings)]


def format_provenance(provenance: Provenance, settings: Settings) -> str:
    """Format the checkpoint, the settings and the version as one line."""
    description = f"Model {provenance.model} ({provenance.weights_checksum})"
    if provenance.kind:
        description += f", a {provenance.kind} classifier"
    if settings.tau:
        taus = ", ".join(f"{tau:g}" for tau in settings.tau)
        description += f", K = {settings.k}, α = {settings.alpha:g}, τ = {taus}"
    return f"{description}; DMAN {provenance.version}."


def mark_implicit(name: str, implicit: bool) -> str:
    """Return the plain-text name of an aspect or a group, with a suffix if it is implicit."""
    return f"{name} (implicit)" if implicit else name


def list_aspect_names(explanations: Sequence[Explanation]) -> list[str]:
    """Return a short name for each aspect. Equal terms are numbered."""
    terms = [mark_implicit(truncate_text(item.subject), item.implicit) for item in explanations]
    return [
        f"{term} ({terms[: index + 1].count(term)} of {terms.count(term)})"
        if terms.count(term) > 1
        else term
        for index, term in enumerate(terms)
    ]


def describe_graph_edits(explanation: Explanation) -> str:
    """Describe each difference from the parser's graph, or return "" if there is none."""
    words = [truncate_text(word, 20) for word in explanation.display_words]
    edits = [
        f"{verb} {words[edge.head]}–{words[edge.dependent]}"
        for verb, edges in (("cut", explanation.cut_edges), ("joined", explanation.added_edges))
        for edge in edges
    ]
    spans = [span for span in explanation.span_ranges if span[0] in explanation.edited_span_words]
    edits += [f"span “{truncate_text(explanation.get_phrase(s))}”" for s in spans if len(s) > 1]
    if single_words := [words[span[0]] for span in spans if len(span) == 1]:
        edits.append(f"split off {truncate_text(', '.join(single_words))}")
    return f"Graph edits: {'; '.join(edits)}." if edits else ""
