"""LIME and Kernel SHAP on functions whose attributions are known."""

import pytest
import torch

from dman.explain.surrogates import fit_kernel_shap, fit_lime


@pytest.mark.parametrize("word_count", [1, 2, 6, 7, 15, 300])
def test_kernel_shap_recovers_an_additive_function(word_count):
    effects = torch.linspace(0.5, -0.3, word_count) / word_count
    values = fit_kernel_shap(lambda masks: masks @ effects + 0.2, word_count)
    assert values[0].tolist() == pytest.approx(effects.tolist(), abs=1e-4)


@pytest.mark.parametrize(("word_count", "tolerance"), [(5, 1e-3), (15, 0.15)])
def test_kernel_shap_splits_an_interaction_equally(word_count, tolerance):
    [values] = fit_kernel_shap(lambda masks: masks[:, :3].prod(1), word_count).tolist()
    assert values == pytest.approx([1 / 3] * 3 + [0] * (word_count - 3), abs=tolerance)
    assert sum(values) == pytest.approx(1, abs=1e-3)


def test_lime_finds_small_signed_effects():
    [values] = fit_lime(lambda masks: 0.02 * masks[:, 3] - 0.01 * masks[:, 8], 15).tolist()
    expected = [{3: 0.02, 8: -0.01}.get(word, 0) for word in range(15)]
    assert values == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("fit", [fit_lime, fit_kernel_shap])
def test_surrogate_is_one_batch_that_ignores_the_global_seed(fit):
    batches = []

    def record_batch(masks):
        batches.append(masks)
        return masks[:, :4].prod(1)

    first = fit(record_batch, 12)
    torch.manual_seed(1)
    assert torch.equal(fit(record_batch, 12), first)
    assert len(batches) == 2
