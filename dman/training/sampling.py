"""Which examples an epoch trains and validates on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import floor

from dman.datasets.text_hashing import hash_text
from dman.schemas.examples import Example
from dman.schemas.training import TrainingConfig


def sample_epoch(
    examples: Sequence[Example], config: TrainingConfig, epoch: int
) -> Iterator[Example]:
    """Yield each example at its source's sampling rate.

    Sampling is systematic: at a rate of 1/3, three consecutive epochs use every example once.
    """
    for example in examples:
        if config.max_characters is None or len(example.text) <= config.max_characters:
            rate = config.sampling_rates.get(example.source, 1)
            phase = hash_text(example.text) / 2**32
            yield from [example] * (floor(phase + rate * (epoch + 1)) - floor(phase + rate * epoch))


def sample_per_source(examples: Sequence[Example], limit: int | None) -> list[Example]:
    """Return up to `limit` annotated examples of each source, or all examples if it is None."""
    if limit is None:
        return list(examples)
    by_source = defaultdict(list)
    for example in sorted(examples, key=lambda example: hash_text(example.text)):
        if example.mentions:
            by_source[example.source].append(example)
    return [example for group in by_source.values() for example in group[:limit]]
