"""Graph edits, the attention shuffle and the effects of settings, on an untrained model."""

import pytest
import torch

from dman import Analyzer, InputError, Report
from dman.explain.attention_shuffle import SHUFFLE_COUNT
from dman.explain.counterfactuals import append_distractor
from dman.explain.diagnostics import DiagnosticsRunner

TEXT = "The soup was not very good."


@pytest.fixture
def tiny_analyzer(tiny_checkpoint):
    return Analyzer.load(tiny_checkpoint, device="cpu", exact=True)


@pytest.fixture
def inspection(tiny_analyzer):
    return tiny_analyzer.inspect(TEXT, "soup")[0]


@pytest.fixture
def edited(inspection):
    return inspection.toggle_edge(5, 2).toggle_edge(1, 5).create_span(1, 2)


def list_edits(inspection):
    explanation = inspection.explain()
    words = explanation.display_words
    return (
        [(words[edge.head], words[edge.dependent]) for edge in explanation.cut_edges],
        [(words[edge.head], words[edge.dependent]) for edge in explanation.added_edges],
        [words[index] for index in explanation.edited_span_words],
    )


def test_create_span_takes_exactly_the_given_words(inspection):
    assert inspection.explain().span_ids == (0, 0, 2, 3, 3, 3, 6)
    assert inspection.create_span(3, 1).explain().span_ids == (0, 1, 1, 1, 4, 4, 6)


def test_toggle_edge_restores_the_relation_in_either_direction(inspection):
    restored = inspection.toggle_edge(2, 5).toggle_edge(5, 2)
    assert not restored.graph_edits
    assert {*restored.explain().edges} == {*inspection.explain().edges}


def test_graph_edits_are_marked_in_a_saved_report(tiny_analyzer, edited):
    assert list_edits(edited) == ([("was", "good")], [("soup", "good")], ["The", "soup", "was"])
    report = tiny_analyzer.build_report(TEXT, [edited], tiny_analyzer.settings())
    [restored], _ = tiny_analyzer.restore_report(Report.from_json(report.to_json(), "saved"))
    assert restored.explain() == report[0]


def test_graph_edits_follow_their_words_through_counterfactuals(tiny_analyzer, edited):
    expected = list_edits(edited)
    assert list_edits(edited.mask([3])) == expected
    assert list_edits(edited.edit(f"Sadly, {TEXT}")) == expected
    assert list_edits(append_distractor(edited, tiny_analyzer.settings())) == expected
    assert list_edits(edited.replace_word(5, "nice"))[:2] == ([("was", "nice")], [("soup", "nice")])
    assert edited.edit(TEXT).explain().probabilities == edited.explain().probabilities


def test_replace_word_separates_a_contraction(tiny_analyzer):
    [inspection] = tiny_analyzer.inspect("They weren't good chips.", "chips")
    after = inspection.replace_word(2, "very").explain()
    assert (after.text, after.aspect) == ("They were very good chips.", "chips")


def test_edit_does_not_report_a_repeated_aspect_as_lost(tiny_analyzer):
    second = tiny_analyzer.inspect("Good tea, bad tea.", "tea")[1]
    assert second.edit("Good tea, but the next tea was bad.").explain().start == 23
    with pytest.raises(InputError, match="keeps another"):
        second.edit("Good tea, bad coffee.")


def test_permute_attention_reorders_the_weights_and_the_identity_changes_nothing(inspection):
    features, identity = inspection.features, torch.arange(7)
    permuted = inspection.engine.model.permute_attention(
        features, inspection.aspect_input.query, torch.stack([identity, identity.flip(0)])
    )
    torch.testing.assert_close(permuted.logits[0], features.logits[0])
    torch.testing.assert_close(permuted.attributions[0], features.attributions[0])
    torch.testing.assert_close(permuted.attention[1, 0], features.attention[0, 0].flip(0))
    assert not torch.equal(permuted.logits[1], features.logits[0])


def test_shuffle_attention_is_reproducible_and_leaves_the_model_unchanged(
    tiny_analyzer, inspection
):
    settings = tiny_analyzer.settings()
    first, second = (DiagnosticsRunner(inspection).shuffle_attention(settings) for _ in range(2))
    assert first == second and len({shuffle.attention for shuffle in first}) == SHUFFLE_COUNT
    assert tiny_analyzer.inspect(TEXT, "soup")[0].explain() == inspection.explain()


def test_measure_setting_effect_finds_no_shift_for_tau_or_for_alpha_without_spans(
    tiny_analyzer, inspection
):
    def measure(target, name):
        return DiagnosticsRunner(target).measure_setting_effect(tiny_analyzer.settings(), name)

    assert measure(inspection, "alpha").score_shift > 0.01
    assert measure(inspection, "tau1").score_shift == pytest.approx(0, abs=1e-5)
    effect = measure(inspection.split_span(0).split_span(3), "alpha")
    assert (effect.score_shift, effect.curve.probability_range) == pytest.approx((0, 0), abs=1e-6)


def test_dimension_scores_sum_to_the_top_k_mass(inspection):
    explanation, scores = inspection.explain(), DiagnosticsRunner(inspection).dimension_scores
    kept_fractions = scores[..., : explanation.settings.k].sum((1, 2)) / scores.sum((1, 2))
    assert kept_fractions == pytest.approx([step.top_k_mass for step in explanation.steps], 1e-4)
