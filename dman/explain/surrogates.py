"""LIME and Kernel SHAP: two weighted linear fits by Captum's `Lime`, on seeded word masks.

Captum's own samplers use torch's global generator, which threads share, so no seed fixes them.
"""

from collections.abc import Callable
from itertools import product
from math import comb

import torch
from torch import Tensor

WordMaskFunction = Callable[[Tensor], Tensor]
"""Maps word masks, [row, word], in which 0 masks a word, to one output for each row."""

LIME_RIDGE_PENALTY = 1.0  # as in the LIME paper's code; Captum's lasso sets small effects to 0
SHAP_RIDGE_PENALTY = 1e-6  # only makes the solution unique
SHAP_ENDPOINT_WEIGHT = 1e4  # of the empty and the full mask; all other weights sum to 1


def get_sample_count(word_count: int) -> int:
    """Return the number of masks to fit. Up to six words, that is every possible mask."""
    return min(2**word_count, 50 + 3 * word_count)


def fit_lime(function: WordMaskFunction, word_count: int) -> Tensor:
    """Return LIME's coefficients, [1, word], with Captum's default distribution and kernel."""
    sample_count = get_sample_count(word_count)
    if sample_count == 2**word_count:
        masks = _list_all_masks(word_count)
    else:
        generator = torch.Generator().manual_seed(0)
        masks = torch.randint(2, (sample_count, word_count), generator=generator)
    return _fit_linear_model(function, masks, LIME_RIDGE_PENALTY)


def fit_kernel_shap(function: WordMaskFunction, word_count: int) -> Tensor:
    """Return Shapley values, [1, word]. They sum to the full mask's output minus the empty's."""
    sample_count = get_sample_count(word_count)
    if sample_count == 2**word_count:
        masks = _list_all_masks(word_count)[1:-1]
        sizes = masks.sum(1).tolist()
        weights = torch.tensor([1 / (comb(word_count, s) * s * (word_count - s)) for s in sizes])
    else:
        masks = _sample_shapley_masks(word_count, sample_count // 2 - 1)
        weights = torch.ones(len(masks))
    endpoints = torch.tensor([[0], [1]]).expand(2, word_count)
    weights = torch.cat([torch.full((2,), SHAP_ENDPOINT_WEIGHT), weights / weights.sum()])
    return _fit_linear_model(function, torch.cat([endpoints, masks]), SHAP_RIDGE_PENALTY, weights)


def _list_all_masks(word_count: int) -> Tensor:
    return torch.tensor([*product((0, 1), repeat=word_count)])


def _sample_shapley_masks(word_count: int, pair_count: int) -> Tensor:
    """Sample from the Shapley kernel. Each mask's complement is included, to reduce variance."""
    generator, sizes = torch.Generator().manual_seed(0), torch.arange(1, word_count)
    choices = (1 / (sizes * (word_count - sizes))).multinomial(
        pair_count, True, generator=generator
    )
    ranks = torch.rand(pair_count, word_count, generator=generator).argsort()
    masks = (ranks < sizes[choices, None]).long()
    return torch.cat([masks, 1 - masks])


def _fit_linear_model(
    function: WordMaskFunction, masks: Tensor, penalty: float, weights: Tensor | None = None
) -> Tensor:
    """Fit a ridge regression in one call of `function`. `weights` replaces Captum's kernel."""
    from captum._utils.models.linear_model import SkLearnRidge
    from captum.attr import Lime

    mask_rows, weight_rows = iter(masks[:, None]), iter(() if weights is None else weights)
    explainer = Lime(
        function,
        SkLearnRidge(alpha=penalty, solver="svd"),
        similarity_func=None if weights is None else lambda *_, **__: next(weight_rows),
        perturb_func=lambda *_, **__: next(mask_rows),
    )
    return explainer.attribute(
        torch.ones(1, masks.shape[1]), n_samples=len(masks), perturbations_per_eval=len(masks)
    )
