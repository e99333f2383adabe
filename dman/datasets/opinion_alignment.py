"""Transfers TOWE's opinion words to SemEval's original text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from dman.schemas.examples import Example, Span


def add_opinions(
    examples: Iterable[Example], towe_examples: Iterable[Example]
) -> Iterator[Example]:
    """Add opinion spans to each mention that TOWE annotates.

    TOWE retokenizes and corrects some spelling, so the two texts are aligned by character.

    Args:
        examples: SemEval's examples.
        towe_examples: TOWE's examples, matched to them by `sentence_id`.

    Yields:
        A copy of each example, with opinion offsets into its own text.
    """
    towe_by_id = defaultdict(list)
    for towe_example in towe_examples:
        towe_by_id[towe_example.sentence_id].append(towe_example)
    for example in examples:
        opinions_by_span = {}
        for towe_example in towe_by_id[example.sentence_id]:
            offset_map = _align_characters(towe_example.text, example.text)
            for mention in towe_example.mentions:
                term_span, *opinions = (_map_span(span, offset_map) for span in mention.spans)
                opinions_by_span[term_span] = tuple(filter(None, opinions))
        mentions = (
            replace(mention, opinions=opinions_by_span.get((mention.start, mention.end), ()))
            for mention in example.mentions
        )
        yield replace(example, mentions=tuple(mentions))


def _align_characters(source: str, target: str) -> dict[int, int]:
    """Map the offset of each matching non-whitespace character of `source` to one in `target`."""
    source_offsets, target_offsets = (
        [offset for offset, character in enumerate(text) if not character.isspace()]
        for text in (source, target)
    )
    source, target = "".join(source.split()), "".join(target.split())
    if source == target:
        return dict(zip(source_offsets, target_offsets, strict=True))
    blocks = SequenceMatcher(None, source, target, autojunk=False).get_matching_blocks()
    return {
        source_offsets[i + n]: target_offsets[j + n] for i, j, size in blocks for n in range(size)
    }


def _map_span(span: Span, offset_map: dict[int, int]) -> Span | None:
    offsets = [offset_map[offset] for offset in range(*span) if offset in offset_map]
    return (offsets[0], offsets[-1] + 1) if offsets else None
