"""The leaderboard of explanation methods: its summary sentence, its tables and its chart."""

from collections.abc import Sequence

from dman.render.chart import Chart, Series
from dman.render.colors import GRAY, get_method_color
from dman.render.style import LOO_REFERENCE_NOTE, format_duration, get_display_name
from dman.render.text_table import TextTable
from dman.schemas.leaderboard import MIN_TEST_COUNT, Leaderboard, PairedTest


def describe_leaderboard(leaderboard: Leaderboard, unit: str = "aspect") -> str:
    """Say in one sentence which method wins or which tie, and whether IG beats attention."""
    if leaderboard.count < MIN_TEST_COUNT:
        return (
            f"No method can win, and IG cannot be tested against attention, on fewer than "
            f"{MIN_TEST_COUNT} {unit}s: there are {leaderboard.count}."
        )
    leaders = [
        method
        for method, entry in leaderboard.methods.items()
        if not (entry.against_best and entry.against_best.significant)
        or entry.against_best.difference.value > 0  # only the random baseline can be
    ]
    ties_with_random = "random" in leaders
    # A high variance can keep a method that scores below random words from differing from the best.
    means = {
        name: entry.aopc_comprehensiveness.value for name, entry in leaderboard.methods.items()
    }
    leaders = [method for method in leaders if means[method] > means["random"]]
    if ties_with_random:
        clauses = ["No method is significantly more faithful than random words"]
    elif len(leaders) == 1:
        clauses = [f"{_join_names(leaders)} is the most faithful method"]
    else:
        clauses = [f"{_join_names(leaders)} tie as the most faithful methods"]
    if comparisons := [
        f"{get_display_name(method)} {_describe_outcome(test)} attention"
        for method, test in leaderboard.ig_against_attention.items()
    ]:
        clauses.append(", and ".join(comparisons))
    return "; ".join(clauses) + "."


def build_leaderboard_tables(leaderboard: Leaderboard, unit: str = "aspect") -> list[TextTable]:
    """Build the tables of faithfulness, of the paired tests and, if annotated, of plausibility."""
    tables = [_build_faithfulness_table(leaderboard, unit), _build_test_table(leaderboard)]
    if leaderboard.annotated_count:
        tables.append(_build_plausibility_table(leaderboard, unit))
    return tables


def plot_leaderboard(leaderboard: Leaderboard, unit: str = "aspect") -> Chart:
    """Plot each method's AOPC comprehensiveness, with its interval, against its time."""
    series, entries = [], dict(leaderboard.methods)
    baseline = 100 * entries.pop("random").aopc_comprehensiveness.value
    for method, entry in entries.items():
        value, low, high = ([100 * number] for number in entry.aopc_comprehensiveness)
        name, color = get_display_name(method), get_method_color(method)
        series.append(Series(name, value, color, band=(low, high), x=[entry.seconds]))
    seconds = [entry.seconds for entry in entries.values()]
    return Chart(
        "Faithfulness against time: upper left is better",
        f"seconds per {unit}",
        "AOPC comprehensiveness (points)",
        [min(seconds), max(seconds)],
        [*series, Series(get_display_name("random"), [baseline] * 2, GRAY, dashed=True)],
        log_x=True,
        height=460,
    )


def _build_faithfulness_table(leaderboard: Leaderboard, unit: str) -> TextTable:
    rows = [
        (
            get_display_name(method),
            str(entry.aopc_comprehensiveness),
            str(entry.aopc_sufficiency),
            "reference" if method == "occlusion" else _format_correlation(*entry.loo_correlation),
            "" if method == "random" else format_duration(entry.seconds),
        )
        for method, entry in leaderboard.methods.items()
    ]
    note = (
        f"Means over {leaderboard.count:,} {unit}s, with 95% intervals. AOPC is the mean drop in "
        "the predicted probability, in points, when the top 10%, 20%, … 100% of the words are "
        "masked (comprehensiveness) or are the only ones kept (sufficiency). "
        f"{LOO_REFERENCE_NOTE} Time is the median on {leaderboard.hardware}, with the prediction."
    )
    if leaderboard.skipped_count:
        note += f" Skipped as repeated, invalid or too short: {leaderboard.skipped_count:,}."
    header = ("Method", "AOPC comprehensiveness ↑", "AOPC sufficiency ↓", "LOO correlation ↑")
    return TextTable("Leaderboard of explanation methods", (*header, "Time"), rows, note)


def _build_test_table(leaderboard: Leaderboard) -> TextTable:
    best = next(iter(leaderboard.methods))
    tests = [
        (method, best, entry.against_best)
        for method, entry in leaderboard.methods.items()
        if entry.against_best
    ]
    tests += [(name, "attention", test) for name, test in leaderboard.ig_against_attention.items()]
    rows = [
        (
            f"{get_display_name(method)} − {get_display_name(reference)}",
            test.difference.format_difference(),
            f"{test.p_value:.3f}" if test.p_value >= 0.001 else "< 0.001",
            "yes" if test.significant else "no",
        )
        for method, reference, test in tests
    ]
    note = (
        "Paired t-tests of AOPC comprehensiveness, in points. The p-values have Holm's "
        "correction and the 95% intervals do not. A tie means that these data show no difference."
    )
    return TextTable("Paired tests", ("Methods", "Difference", "p", "Significant"), rows, note)


def _build_plausibility_table(leaderboard: Leaderboard, unit: str) -> TextTable:
    rows = [
        (get_display_name(method), str(entry.auprc), str(entry.token_f1), str(entry.hit_at_1))
        for method, entry in leaderboard.methods.items()
    ]
    note = (
        f"Percent, over the {leaderboard.annotated_count:,} {unit}s with annotated opinion words. "
        "Token F1 is that of the top five words. Each score is averaged over ties."
    )
    return TextTable("Plausibility", ("Method", "AUPRC ↑", "Token F1 ↑", "Hit@1 ↑"), rows, note)


def _format_correlation(value: float, low: float, high: float) -> str:
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def _describe_outcome(test: PairedTest) -> str:
    if not test.significant:
        return "ties with"
    return "beats" if test.difference.value > 0 else "loses to"


def _join_names(methods: Sequence[str]) -> str:
    *others, last = map(get_display_name, methods)
    return f"{', '.join(others)} and {last}" if others else last
