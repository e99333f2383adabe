"""Selects the lines of the project's corpus that fine-tuning replays, to limit forgetting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import ceil
from random import Random

from dman.datasets.splits import load_corpus
from dman.inference.engine import Engine
from dman.schemas.examples import Example, Mention

REPLAY_RATIO = 0.5  # lines for each of the user's texts
LABEL_REPLAY_RATIO = 0.5  # additional lines with a label that the user's texts lack


def sample_replay_examples(
    engine: Engine,
    text_count: int,
    missing_labels: Sequence[str],
    is_attribution_supervised: bool,
    seed: int,
) -> list[Example]:
    """Sample the corpus lines to train on together with the user's texts.

    Args:
        engine: The model to fine-tune.
        text_count: The number of the user's training texts.
        missing_labels: The model's labels that those texts have too few examples of.
        is_attribution_supervised: Whether the model's attributions were trained on the corpus.
        seed: The random seed.

    Returns:
        A uniform sample, and a sample of the lines with each missing label. Without the first, the
        model could learn to predict a missing label from the corpus's style.
    """
    if not (missing_labels or is_attribution_supervised):
        return []
    corpus = load_corpus()
    Random(seed).shuffle(corpus)
    examples = [*islice(_adapt_examples(engine, corpus), round(REPLAY_RATIO * text_count))]
    for label in missing_labels:
        lines = [line for line in reversed(corpus) if any(m.label == label for m in line.mentions)]
        examples += islice(_adapt_examples(engine, lines), ceil(LABEL_REPLAY_RATIO * text_count))
    return examples


def _adapt_examples(engine: Engine, corpus: Sequence[Example]) -> Iterator[Example]:
    """Yield the lines that the model can train on.

    The corpus has no categories. In a line with one label, each detected category gets that label.
    """
    spec = engine.spec
    for example in corpus:
        labels = {mention.label for mention in example.mentions}
        if not spec.categories:
            if spec.extracts_implicit_aspects or not any(m.implicit for m in example.mentions):
                yield example
        elif len(labels) == 1:
            [categories] = engine.extract_aspects(engine.parse_texts([example.text]))
            [label] = labels
            if mentions := tuple(Mention(0, 0, label, (), str(name)) for name in categories):
                yield replace(example, mentions=mentions, exhaustive=False)
