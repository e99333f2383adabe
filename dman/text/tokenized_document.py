"""A tokenized document: its windows, and a query for any aspect."""

from dataclasses import dataclass, field

from dman.errors import InputError
from dman.schemas.examples import Span
from dman.text.document import Document
from dman.text.passage import AspectQuery, Passage
from dman.text.spans import add_predicate_spans
from dman.text.tokenization import WordAlignedTokenizer
from dman.text.windows import DocumentWindows


@dataclass
class TokenizedDocument:
    """Builds each passage once, so that all the aspects in it share one encoder pass."""

    document: Document
    tokenizer: WordAlignedTokenizer
    predicate_spans: bool
    _passages: dict[Span, Passage] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._tokens = self.tokenizer.align_tokens(self.document)
        self.windows = DocumentWindows(self.document, self._tokens, self.tokenizer.max_positions)
        words = self.document.words
        self._spans = (
            add_predicate_spans(words) if self.predicate_spans else [w.span for w in words]
        )

    @property
    def passages(self) -> list[Passage]:
        """The passage of each window."""
        return [self.get_passage(window.context_range) for window in self.windows]

    def get_passage(self, word_range: Span) -> Passage:
        """Return the passage of a range of words, which is the same object on every call."""
        if word_range not in self._passages:
            self._passages[word_range] = Passage.from_word_range(
                self.document, self._tokens, self._spans, word_range, self.tokenizer
            )
        return self._passages[word_range]

    def build_query(self, start: int, end: int) -> AspectQuery:
        """Return the query for the aspect `text[start:end]`, extended to whole words.

        Raises:
            InputError: The characters contain no word, or too many tokens.
        """
        first, stop = self._get_aspect_words(start, end)
        passage = self.get_passage(self.windows.get_context_range(first, stop))
        return AspectQuery(passage, (first - passage.offset, stop - passage.offset))

    def find_word_indices(self, passage: Passage, spans: tuple[Span, ...]) -> list[int]:
        """Return the indices of the passage's words that overlap these character spans."""
        indices = {word for span in spans for word in range(*self.document.get_word_range(*span))}
        return [word for word in range(len(passage)) if word + passage.offset in indices]

    def _get_aspect_words(self, start: int, end: int) -> Span:
        first, stop = self.document.get_word_range(start, end)
        if first == stop:
            raise InputError(
                f"Characters {start} to {end} hold no word. Pick a word or a phrase.",
                code="invalid_offsets",
                start=start,
                end=end,
            )
        return first, stop
