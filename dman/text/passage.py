"""One window of a document as model input, and an aspect in it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from dman.schemas.examples import Span
from dman.text.document import Document
from dman.text.tokenization import TokenAlignment, WordAlignedTokenizer


@dataclass(frozen=True, eq=False)
class Passage:
    """Word indices are relative to the window. Queries of one instance share an encoder pass."""

    offset: int  # the index of its first word in the document
    input_ids: tuple[int, ...]  # with the special tokens around the text
    word_token_ranges: tuple[Span, ...]  # ranges of `input_ids`
    edges: tuple[Span, ...]  # (head, dependent)
    spans: tuple[int, ...]  # for each word, the first word of its span
    masked_word_indices: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.word_token_ranges)

    @classmethod
    def from_word_range(
        cls,
        document: Document,
        tokens: TokenAlignment,
        spans: Sequence[int],
        word_range: Span,
        tokenizer: WordAlignedTokenizer,
        token_range: Span | None = None,
    ) -> Self:
        """Build the passage of a range of words. Edges and spans are truncated at its ends.

        It has the tokens in `token_range`, by default those from its first word to its last.
        """
        first, stop = word_range
        ranges = tokens.word_token_ranges[first:stop]
        low, high = token_range or (ranges[0][0], ranges[-1][1])
        shift = len(tokenizer.prefix_ids) - low
        return cls(
            offset=first,
            input_ids=(*tokenizer.prefix_ids, *tokens.input_ids[low:high], *tokenizer.suffix_ids),
            word_token_ranges=tuple((start + shift, end + shift) for start, end in ranges),
            edges=tuple(
                (word.head - first, index)
                for index, word in enumerate(document.words[first:stop])
                if first <= word.head < stop and word.head - first != index
            ),
            spans=tuple(max(span - first, 0) for span in spans[first:stop]),
        )

    def mask_words(self, word_indices: Collection[int], mask_token_id: int) -> Self:
        """Return a copy in which these words' tokens are the mask token. The tree is unchanged."""
        masked = {index for word in word_indices for index in range(*self.word_token_ranges[word])}
        return replace(
            self,
            input_ids=tuple(
                mask_token_id if index in masked else id_
                for index, id_ in enumerate(self.input_ids)
            ),
            masked_word_indices=tuple(sorted({*self.masked_word_indices, *word_indices})),
        )


@dataclass(frozen=True)
class AspectQuery:
    """An aspect in a passage: a range of its words. That of a category or of no aspect is empty."""

    passage: Passage
    aspect: Span
    category_ids: tuple[int, ...] = ()  # the token IDs of the category's name
    relevance: tuple[tuple[float, float], ...] = ()  # of each word, to the entity and the attribute
    term_ids: tuple[int, ...] = ()  # for a sentence-pair model: the term, tokenized on its own

    @property
    def aspect_ids(self) -> tuple[int, ...]:
        """The token IDs of the aspect alone."""
        ranges, (first, stop) = self.passage.word_token_ranges, self.aspect
        return self.category_ids or self.passage.input_ids[ranges[first][0] : ranges[stop - 1][1]]

    @property
    def context_words(self) -> list[int]:
        """The indices of the words outside the aspect."""
        return [*range(self.aspect[0]), *range(self.aspect[1], len(self.passage))]
