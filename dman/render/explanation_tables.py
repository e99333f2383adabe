"""HTML tables and summaries of an explanation's diagnostics."""

from collections.abc import Mapping
from itertools import combinations

from dman.analysis.agreement import compute_agreement
from dman.render.html_components import render_note, render_table
from dman.render.style import LOO_REFERENCE_NOTE, format_percent, get_display_name
from dman.render.tooltips import render_method_name, render_term
from dman.schemas.diagnostics import CaptumAttributions, Faithfulness, Scores
from dman.schemas.explanations import TOO_SHORT_VERDICT, TOP_WORD_COUNT, Explanation


def render_agreement(explanation: Explanation, methods: Mapping[str, Scores]) -> str:
    """Render the agreement of each pair of methods over the context words.

    Args:
        explanation: Defines the words and the aspect.
        methods: Word scores by method name.

    Returns:
        An HTML table, with a note if any scores tie; only a note for under two context words.
    """
    context_size = len(explanation.context_words)
    if context_size < 2:
        return render_note("There are too few words to rank.")
    rows = []
    for (first, first_scores), (second, second_scores) in combinations(methods.items(), 2):
        overlap = correlation = "n/a"
        if agreement := compute_agreement(explanation, first_scores, second_scores):
            overlap = f"{round(agreement.top_overlap, 1):g} of {min(TOP_WORD_COUNT, context_size)}"
            correlation = f"{agreement.rank_correlation:+.2f}"
        top_words = _format_top_words(explanation, first_scores, second_scores)
        rows.append(
            (
                f"{get_display_name(first)} and {get_display_name(second)}",
                top_words,
                overlap,
                correlation,
            )
        )
    html = render_table(("Methods", "Top word", "Top words shared", render_term("Spearman")), rows)
    if any(len(explanation.rank_words(scores)) < context_size for scores in methods.values()):
        html += render_note(
            "Some scores are tied. Shared words are averaged over every order of "
            "the tied words. A tie for first gives no top word, and a method that scores all "
            "words equally has no ranking to compare (n/a)."
        )
    return html


def _format_top_words(explanation: Explanation, first_scores: Scores, second_scores: Scores) -> str:
    """Format two methods' top words, with "none" for a method that has no unique top word."""
    first, second = (
        explanation.select_top_words(scores, 1) for scores in (first_scores, second_scores)
    )
    names = [f"“{explanation.display_words[top[0]]}”" if top else "none" for top in (first, second)]
    return f"both {names[0]}" if first and first == second else ", ".join(names)


def render_faithfulness_table(
    explanation: Explanation, faithfulness: Faithfulness, attributions: CaptumAttributions | None
) -> str:
    """Render the result of each method's deletion test.

    Args:
        explanation: Provides the convergence errors of the steps.
        faithfulness: The test results.
        attributions: Provides the convergence error of input IG, if it was computed.

    Returns:
        An HTML table with a note; only a note if the text is too short to test.
    """
    if explanation.is_too_short_to_test:
        return render_note(TOO_SHORT_VERDICT)
    errors = explanation.convergence_errors
    if attributions:
        errors["input_ig"] = attributions.convergence_error
    rows = [
        (
            render_method_name(method),
            result.verdict,
            f"{result.comprehensiveness:+.2f}",
            f"{result.sufficiency:+.2f}",
            f"{errors[method]:.3f}" if method in errors else "",
        )
        for method, result in faithfulness.methods.items()
    ]
    metrics = "Comprehensiveness", "Sufficiency", "Convergence error"
    header = "Method", "Verdict", *map(render_term, metrics)
    unmasked = (
        "those words"
        if explanation.implicit or not explanation.aspect
        else "those words and the aspect"
    )
    html = render_table(header, rows) + render_note(
        f"Comprehensiveness masks the top {faithfulness.top_count} words: higher is better. "
        f"Sufficiency leaves only {unmasked} unmasked: lower is better."
    )
    return html + (_render_aopc_table(faithfulness) if faithfulness.scores else "")


def _render_aopc_table(faithfulness: Faithfulness) -> str:
    """Render ferret's scores of each method, by descending AOPC comprehensiveness."""
    ranked = sorted(faithfulness.scores.items(), key=lambda item: -item[1].aopc_comprehensiveness)
    rows = [
        (
            render_method_name(method),
            f"{scores.aopc_comprehensiveness:+.2f}",
            f"{scores.aopc_sufficiency:+.2f}",
            "reference" if method == "occlusion" else f"{scores.loo_correlation:+.2f}",
        )
        for method, scores in ranked
    ]
    metrics = "AOPC comprehensiveness", "AOPC sufficiency", "LOO correlation"
    header = "Method", *map(render_term, metrics)
    return render_table(header, rows) + render_note(LOO_REFERENCE_NOTE)


def describe_top_k_mass(explanation: Explanation) -> str:
    """Describe the fraction of attribution that Top-K keeps; "" for a model without steps."""
    if not explanation.steps:
        return ""
    fractions = " and ".join(
        f"{format_percent(step.top_k_mass) if step.top_k_mass < 0.9995 else 'all'} of "
        f"the attribution at step {number}"
        for number, step in enumerate(explanation.steps, start=1)
    )
    return f"K = {explanation.settings.k} keeps {fractions}."
