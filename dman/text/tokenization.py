"""The encoder's tokens, and their alignment to words."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from dman.errors import InputError, ModelError
from dman.pretrained import build_corrupt_download_error
from dman.schemas.examples import Span
from dman.text.document import Document


@dataclass(frozen=True)
class TokenAlignment:
    """A document's tokens. Words may share one: "wasn" belongs to both "was" and "n't"."""

    input_ids: list[int]
    word_token_ranges: list[Span]

    def count_tokens(self, first: int, stop: int) -> int:
        """Return the number of tokens in a range of words."""
        return self.word_token_ranges[stop - 1][1] - self.word_token_ranges[first][0]


@dataclass(frozen=True, eq=False)
class WordAlignedTokenizer:
    """An encoder's tokenizer. It is immutable, so threads may share it.

    Attributes:
        backend: The tokenizer, with no padding and no truncation.
        max_positions: The largest number of tokens in an input.
        prefix_ids: The special tokens before a text.
        suffix_ids: The special tokens after it.
        optional_mask_token_id: None if the vocabulary has no mask token.
    """

    backend: Tokenizer
    max_positions: int
    prefix_ids: tuple[int, ...]
    suffix_ids: tuple[int, ...]
    optional_mask_token_id: int | None

    @property
    def mask_token_id(self) -> int:
        """The ID that replaces a masked word's tokens.

        Raises:
            InputError: The vocabulary has no mask token.
        """
        if self.optional_mask_token_id is None:
            raise InputError(
                "This model's tokenizer has no mask token, which the deletion test, occlusion and "
                "input IG need. Predictions, attention and counterfactuals work without one.",
                code="unsupported_capability",
                capability="masking",
            )
        return self.optional_mask_token_id

    def encode_phrase(self, phrase: str) -> tuple[int, ...]:
        """Return the token IDs that `phrase` has inside a sentence."""
        return tuple(self.backend.encode(f" {phrase}", add_special_tokens=False).ids)

    def align_tokens(self, document: Document) -> TokenAlignment:
        """Tokenize the normalized text, and align tokens to words by shared characters."""
        text = "".join(word.leading_separator + word.normalized_text for word in document.words)
        word_offsets, end = [], 0
        for word in document.words:
            start = end + len(word.leading_separator)
            end = start + len(word.normalized_text)
            word_offsets.append((start, end))
        return self._align_offsets(text, word_offsets)

    def _align_offsets(self, text: str, word_offsets: Sequence[Span]) -> TokenAlignment:
        encoding = self.backend.encode(text, add_special_tokens=False)
        starts = [start for start, _ in encoding.offsets]
        ends = [end for _, end in encoding.offsets]
        ranges = [
            (bisect_right(ends, start), bisect_left(starts, end)) for start, end in word_offsets
        ]
        return TokenAlignment(encoding.ids, ranges)


def load_encoder_tokenizer(directory: Path, max_positions: int) -> WordAlignedTokenizer:
    """Load the tokenizer of a checkpoint's encoder.

    Args:
        directory: The encoder's directory, with `tokenizer.json`.
        max_positions: The encoder's `max_position_embeddings`.

    Raises:
        ModelError: The file is corrupt, or lacks a special token.
    """
    path = directory / "tokenizer.json"
    try:
        backend = Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises a bare Exception
        raise build_corrupt_download_error(path.resolve(), error) from error
    backend.no_padding()
    backend.no_truncation()
    backend.encode_special_tokens = True  # "<mask>" in a user's text stays text
    added_tokens = backend.get_added_tokens_decoder()
    special_ids = {token.content: id_ for id_, token in added_tokens.items() if token.special}

    def find_special_token(*names: str) -> int:
        for name in names:
            if name in special_ids:
                return special_ids[name]
        raise ModelError(
            f"{path} is unsupported: it has no special token {' or '.join(names)}.",
            code="unsupported_encoder",
            path=path,
        )

    return WordAlignedTokenizer(
        backend,
        max_positions,
        prefix_ids=(find_special_token("[CLS]", "<s>"),),
        suffix_ids=(find_special_token("[SEP]", "</s>"),),
        optional_mask_token_id=find_special_token("[MASK]", "<mask>"),
    )
