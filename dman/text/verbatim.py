"""Input for a Hugging Face classifier: the whole text as typed, in its tokenizer's template."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from tokenizers import Tokenizer

from dman.data.cell_values import replace_surrogates
from dman.errors import InputError
from dman.text.document import Document
from dman.text.passage import AspectQuery, Passage
from dman.text.tokenization import TokenAlignment, WordAlignedTokenizer
from dman.text.tokenized_document import TokenizedDocument

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast


@dataclass(frozen=True, eq=False)
class VerbatimTokenizer(WordAlignedTokenizer):
    """Reproduces `tokenizer(text)` or `tokenizer(text, aspect)`, with no normalization of its own.

    An input is: prefix, text, suffix and, for a pair, aspect and pair suffix.

    Attributes:
        pair_suffix_ids: The special tokens after the aspect.
        template_type_ids: The token type IDs of an input whose text and aspect have one token each.
    """

    pair_suffix_ids: tuple[int, ...]
    template_type_ids: tuple[int, ...]

    @classmethod
    def from_transformers(
        cls, tokenizer: "PreTrainedTokenizerFast", is_pair: bool, max_positions: int
    ) -> Self:
        """Copy `tokenizer`, and read its template for one sequence or, if `is_pair`, for two."""
        backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = tokenizer.split_special_tokens
        sequence = backend.encode("a", add_special_tokens=False)
        sequence.truncate(1)
        template = backend.post_process(sequence, sequence if is_pair else None)
        ids = tuple(template.ids)
        indices = [i for i, is_special in enumerate(template.special_tokens_mask) if not is_special]
        text_index, aspect_index = indices if is_pair else (*indices, len(ids))
        return cls(
            backend,
            max_positions,
            prefix_ids=ids[:text_index],
            suffix_ids=ids[text_index + 1 : aspect_index],
            optional_mask_token_id=tokenizer.mask_token_id,
            pair_suffix_ids=ids[aspect_index + 1 :],
            template_type_ids=tuple(template.type_ids),
        )

    def encode_phrase(self, phrase: str) -> tuple[int, ...]:
        """Return the token IDs that `phrase` has as the second sequence of a pair."""
        return tuple(self.backend.encode(replace_surrogates(phrase), add_special_tokens=False).ids)

    def align_tokens(self, document: Document) -> TokenAlignment:
        """Tokenize the text as typed. Tokens of markup or whitespace belong to no word."""
        return self._align_offsets(replace_surrogates(document.text), document.word_offsets)

    def build_token_type_ids(self, query: AspectQuery) -> list[int]:
        """Return the token type ID of each token of a query's input."""
        repeats = [1] * len(self.prefix_ids)
        repeats += [len(query.passage.input_ids) - len(self.prefix_ids) - len(self.suffix_ids)]
        repeats += [1] * len(self.suffix_ids) + [len(query.term_ids)]
        repeats += [1] * len(self.pair_suffix_ids)
        pairs = zip(self.template_type_ids, repeats, strict=False)  # one sequence has no aspect
        return [type_id for type_id, count in pairs for _ in range(count)]


class VerbatimDocument(TokenizedDocument):
    """A document with one passage. An input that is too long is refused, and never truncated."""

    tokenizer: VerbatimTokenizer

    def __post_init__(self) -> None:
        """Split the text into no windows."""

    @cached_property
    def passages(self) -> list[Passage]:
        """The passage of all tokens."""
        words, tokens = self.document.words, self.tokenizer.align_tokens(self.document)
        if not words:
            raise InputError("The text has no words.", code="empty_text")
        return [
            Passage.from_word_range(
                self.document,
                tokens,
                [word.span for word in words],
                (0, len(words)),
                self.tokenizer,
                token_range=(0, len(tokens.input_ids)),
            )
        ]

    def build_query(self, start: int, end: int) -> AspectQuery:
        """Return the query for the pair of the text and `text[start:end]`.

        Raises:
            InputError: The characters contain no word, or the pair has too many tokens.
        """
        aspect_words = self._get_aspect_words(start, end)
        term_ids = self.tokenizer.encode_phrase(self.document.text[start:end])
        return self._check_length(AspectQuery(self.passages[0], aspect_words, term_ids=term_ids))

    def build_whole_text_query(self) -> AspectQuery:
        """Return the query for the text with no aspect.

        Raises:
            InputError: The text has too many tokens.
        """
        return self._check_length(AspectQuery(self.passages[0], (0, 0)))

    def _check_length(self, query: AspectQuery) -> AspectQuery:
        limit = self.tokenizer.max_positions
        if (token_count := len(self.tokenizer.build_token_type_ids(query))) > limit:
            raise InputError(
                f"The input has {token_count:,} tokens, and this model's limit is {limit:,}. "
                "It is not truncated: shorten or split the text.",
                code="text_too_long",
                length=token_count,
                limit=limit,
            )
        return query
