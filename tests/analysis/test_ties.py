"""Rankings, tie-breaks and agreement, on hand-written scores."""

from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dman import Report
from dman.analysis.agreement import compute_agreement
from dman.analysis.ties import compute_top_probabilities, list_top_orders, list_top_sets
from dman.render import explanation_tables, terminal

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "render"
REPORT = Report.open(FIXTURE_DIRECTORY / "format-2.json")
EXPLANATION = REPORT[0]  # "It cost a fortune." for a category: five context words
ZEROS = (0.0,) * 5


@pytest.mark.parametrize(
    ("scores", "expected_words", "expected_word"),
    [
        ((0.1, 0.5, 0.0, 0.3, 0.05), [1, 3, 0], 1),
        ((1.0, 0.0, 0.0, 0.0, 0.0), [0], 0),
        ((0.0, 0.5, 0.0, 0.5, 0.0), [1, 3], None),
        ((0.4, 0.3, 0.1, 0.1, 0.05), [0, 1], 0),
        ((0.25, 0.25, 0.25, 0.25, 0.0), [], None),
        ((-0.1, -0.2, -0.3, -0.4, -0.5), [], None),
        ((0.2,) * 5, [], None),
        (ZEROS, [], None),
    ],
)
def test_top_words_do_not_depend_on_a_tie_break(scores, expected_words, expected_word):
    explanation = replace(EXPLANATION, model_scores={"attention": scores})
    assert (explanation.top_words, explanation.top_word) == (expected_words, expected_word)


def test_constant_scores_have_no_top_words_even_within_the_limit():
    assert EXPLANATION.select_top_words((0.2,) * 5, limit=5) == []


@given(st.tuples(*[st.integers(0, 3)] * 5), st.integers(0, 6))
def test_tie_breaks_match_brute_force(scores, top_count):
    ranking, shuffles = EXPLANATION.rank_words(scores), list(permutations(range(5)))
    orders = [
        tuple(sorted(shuffle, key=lambda word: -scores[word])[:top_count]) for shuffle in shuffles
    ]
    top_sets = list(map(frozenset, orders))
    assert list_top_orders(ranking, top_count, shuffles, exact_limit=0) == orders
    assert list_top_sets(ranking, top_count, shuffles, exact_limit=0) == top_sets
    assert Counter(list_top_orders(ranking, top_count, [], 120)) == Counter(set(orders))
    assert Counter(list_top_sets(ranking, top_count, [], 120)) == Counter(set(top_sets))
    counts = Counter(word for order in orders for word in order)
    expected = {word: count / len(orders) for word, count in counts.items()}
    assert compute_top_probabilities(ranking, top_count) == pytest.approx(expected)


def test_agreement_uses_average_ranks_and_expected_overlap():
    agreement = compute_agreement(EXPLANATION, (1, 0, 0, 0, 0), (5, 4, 3, 2, 1))
    assert agreement.rank_correlation == pytest.approx(0.5**0.5)
    assert agreement.top_overlap == pytest.approx(1 + 0.5 + 0.5)


@pytest.mark.parametrize(
    ("first", "second", "expected_cells"),
    [
        (ZEROS, ZEROS, ("none, none", "n/a", "n/a")),
        ((0.2,) * 5, (1, 5, 2, 3, 4), ("none, “cost”", "n/a", "n/a")),
        ((1, 5, 2, 3, 4), (1, 5, 2, 3, 4), ("both “cost”", "3 of 3", "+1.00")),
        ((1, 0, 0, 0, 0), (0, 1, 0, 0, 0), ("“It”, “cost”", "1.8 of 3", "-0.25")),
    ],
)
def test_agreement_table_cells(first, second, expected_cells):
    html = explanation_tables.render_agreement(EXPLANATION, {"step1": first, "step2": second})
    assert "".join(f"<td>{cell}</td>" for cell in expected_cells) in html


def test_terminal_lists_no_top_word_for_zero_scores(capsys):
    terminal.print_report(REPORT)
    assert capsys.readouterr().out.count("no top word") == 1


def test_reports_state_once_that_a_text_is_too_short(capsys):
    report = Report.open(FIXTURE_DIRECTORY / "format-1.json")  # "Awful tea."
    terminal.print_report(report)
    for output in (capsys.readouterr().out, report.to_html()):
        assert output.count("Too short to test") == 1
        assert "than chance" not in output
