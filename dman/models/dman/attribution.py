"""Integrated Gradients (eq. 1, 4–5), and its reduction to one score per word (eq. 6–8)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Quadrature:
    """Points on the path from the baseline (0) to the input (1), and their weights."""

    nodes: tuple[float, ...]
    weights: tuple[float, ...]


@cache
def build_gauss_legendre(node_count: int) -> Quadrature:
    """Return a rule that needs far fewer gradients than eq. 5's Riemann sum for the same error."""
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    return Quadrature(tuple(((nodes + 1) / 2).tolist()), tuple((weights / 2).tolist()))


def compute_integrated_gradients(
    function: Callable[[Tensor, Tensor], Tensor],
    x: Tensor,
    quadrature: Quadrature,
    differentiable: bool = False,
) -> Tensor:
    """Attribute a function's value to each element of its input, from a zero baseline.

    The gradient of F(t·x) in x is t times the one that eq. 5 sums, so one backward pass of
    Σ (w / t) · F(t·x) gives the whole sum.

    Args:
        function: Maps `x` and `scale` to F(scale · x), [node, batch].
        x: The input, [batch, word, dim].
        quadrature: The nodes t and weights w.
        differentiable: Whether the result has a gradient, for training.

    Returns:
        Signed attributions in the shape of `x`.
    """
    nodes, weights = x.new_tensor(quadrature.nodes), x.new_tensor(quadrature.weights)
    with torch.enable_grad():
        x = x if differentiable else x.detach().requires_grad_()
        total = (function(x, nodes[:, None, None, None]) * (weights / nodes)[:, None]).sum()
        (gradient,) = torch.autograd.grad(total, x, create_graph=differentiable)
    return (x if differentiable else x.detach()) * gradient  # eq. 5


def sum_top_k(attributions: Tensor, k: int) -> Tensor:
    """Sum each word's `k` largest absolute dimensions: [..., word, dim] to [..., word]."""
    return attributions.abs().topk(k, sorted=False).values.sum(-1)  # eq. 6


def average_over_spans(scores: Tensor, spans: Tensor) -> Tensor:
    """Give each word the mean score of its span. `scores` is [batch, step, word]."""
    same_span = (spans[:, :, None] == spans[:, None, :]).to(scores.dtype)
    return scores @ same_span / same_span.sum(1)[:, None]  # eq. 8


def normalize_scores(scores: Tensor) -> Tensor:
    """Scale non-negative scores to sum to 1 over the last axis. All zeros stay zeros."""
    return scores / scores.sum(-1, keepdim=True).clamp(min=1e-30)
