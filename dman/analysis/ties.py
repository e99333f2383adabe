"""Tie-breaks of a word ranking, for statistics that are expectations over them."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, permutations, product
from math import comb, perm, prod

from dman.schemas.explanations import Ranking


def compute_top_probabilities(ranking: Ranking, top_count: int) -> dict[int, float]:
    """Compute each word's probability of being a top word under a uniform tie-break.

    Args:
        ranking: Groups of tied word indices, by descending score.
        top_count: Number of top ranks.

    Returns:
        The probability by word index. Words with probability 0 are omitted.
    """
    return {
        word: rank_count / len(group)
        for group, rank_count in _allocate_ranks(ranking, top_count)
        for word in group
    }


def list_top_orders(
    ranking: Ranking, top_count: int, random_orders: Sequence[Sequence[int]], exact_limit: int
) -> list[tuple[int, ...]]:
    """List equally probable orders of the top words.

    Args:
        ranking: Groups of tied word indices, by descending score.
        top_count: Number of top ranks.
        random_orders: Permutations of all ranked words, which break ties in sampled results.
        exact_limit: Maximum number of distinct orders to enumerate.

    Returns:
        Every possible order if there are at most `exact_limit`; otherwise one order for each
        of `random_orders`. A ranking without ties has one order.
    """
    allocation = list(_allocate_ranks(ranking, top_count))
    if prod(perm(len(group), count) for group, count in allocation) > exact_limit:
        return [_break_ties(ranking, top_count, order) for order in random_orders]
    choices = product(*(permutations(group, count) for group, count in allocation))
    return [tuple(chain.from_iterable(choice)) for choice in choices]


def list_top_sets(
    ranking: Ranking, top_count: int, random_orders: Sequence[Sequence[int]], exact_limit: int
) -> list[frozenset[int]]:
    """List equally probable sets of top words.

    Args:
        ranking: Groups of tied word indices, by descending score.
        top_count: Number of top ranks.
        random_orders: Permutations of all ranked words, which break ties in sampled results.
        exact_limit: Maximum number of distinct sets to enumerate.

    Returns:
        Every possible set if there are at most `exact_limit`; otherwise one set for each of
        `random_orders`. A ranking without a tie across rank `top_count` has one set.
    """
    allocation = list(_allocate_ranks(ranking, top_count))
    if prod(comb(len(group), count) for group, count in allocation) > exact_limit:
        return [frozenset(_break_ties(ranking, top_count, order)) for order in random_orders]
    choices = product(*(combinations(group, count) for group, count in allocation))
    return [frozenset(chain.from_iterable(choice)) for choice in choices]


def _allocate_ranks(ranking: Ranking, top_count: int) -> Iterator[tuple[list[int], int]]:
    """Yield each group in the first `top_count` ranks, with the number of those that it takes."""
    for group in ranking:
        if top_count <= 0:
            return
        yield group, min(len(group), top_count)
        top_count -= len(group)


def _break_ties(ranking: Ranking, top_count: int, random_order: Sequence[int]) -> tuple[int, ...]:
    """Return the first `top_count` words, with tied words sorted as in `random_order`."""
    return tuple(
        word
        for group, rank_count in _allocate_ranks(ranking, top_count)
        for word in sorted(group, key=random_order.index)[:rank_count]
    )
