"""Words, dependency tree (eq. 10) and spans (eq. 8), from spaCy."""

import re
import threading
import unicodedata
from collections.abc import Iterator, Sequence

import spacy
from spacy.tokens import Doc
from spacy.util import compile_infix_regex

from dman.pretrained import build_corrupt_download_error, get_parser_directory
from dman.schemas.examples import Span
from dman.text.document import Document, Word
from dman.text.markup import BLOCK_SEPARATOR
from dman.text.normalization import ParserInput, build_parser_input

# A longer sequence, such as a URL, is split into several words so that none can fill a window.
_WORD_CHUNK = re.compile(r"\S{1,40}")
# Reviews often lack the space around punctuation: "pizza(cold)", "good.service".
_INFIXES = [r"""[+()\[\]{}<>=*|\\;!?"#_~^]""", r"(?<=[^\W\d]{2})[.&](?=[^\W\d]{2})"]


class SpacyPipeline:
    """A thread-safe spaCy pipeline that converts texts to documents in this process."""

    def __init__(self) -> None:
        directory = get_parser_directory()
        try:
            self._nlp = spacy.load(directory, exclude=["lemmatizer", "senter"])
        except Exception as error:  # spaCy's file readers have no common exception type
            raise build_corrupt_download_error(directory, type(error).__name__) from error
        infixes = [*(self._nlp.Defaults.infixes or ()), *_INFIXES]
        self._nlp.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer  # type: ignore[union-attr]
        self._nlp.tokenizer.url_match = None  # type: ignore[union-attr]
        self._lock = threading.Lock()

    def parse_batch(self, texts: Sequence[str], syntax: bool = True) -> list[Document]:
        """Parse one batch while holding the pipeline's lock.

        Args:
            texts: The texts as typed.
            syntax: Whether to run the tagger and the dependency parser.

        Returns:
            One document for each text.
        """
        inputs = [build_parser_input(text) for text in texts]
        # The memory zone frees new vocabulary entries, so memory does not grow with use.
        with self._lock, self._nlp.memory_zone():
            docs = [self._tokenize_text(parser_input.aligned.text) for parser_input in inputs]
            if syntax:
                docs = list(self._nlp.pipe(docs))
            return [
                Document(text, _build_words(parser_input, doc))
                for text, parser_input, doc in zip(texts, inputs, docs, strict=True)
            ]

    def _tokenize_text(self, text: str) -> Doc:
        """Tokenize a normalized text, and start a sentence after each block separator."""
        doc = self._nlp.make_doc(" ".join(_WORD_CHUNK.findall(text)))
        if BLOCK_SEPARATOR in text:
            for token, (_, separator) in zip(doc, _align_tokens(text, doc), strict=True):
                if BLOCK_SEPARATOR in separator:
                    token.is_sent_start = True
        return doc


def _align_tokens(text: str, doc: Doc) -> Iterator[tuple[Span, str]]:
    """Yield each token's offsets in `text`, and the whitespace that precedes it."""
    end = 0
    for token in doc:
        start = text.index(token.text, end)
        separator, end = text[end:start], start + len(token)
        yield (start, end), separator


def _build_words(parser_input: ParserInput, doc: Doc) -> tuple[Word, ...]:
    """Convert spaCy's tokens to words whose offsets refer to the text as typed."""
    aligned, symbol_forms, hashtag_forms = parser_input
    spans = _get_span_starts(doc)
    words: list[Word] = []
    sentence_start = 0
    for token, (offsets, separator) in zip(doc, _align_tokens(aligned.text, doc), strict=True):
        start, end = aligned.get_source_span(*offsets)
        normalized_text = symbol_forms.get(start) or hashtag_forms.get(start) or token.text
        leading_separator = " " if separator or not words else ""
        if words and BLOCK_SEPARATOR in separator:
            previous = words[-1]
            if previous.start in symbol_forms or not _is_punctuation(previous.normalized_text[-1]):
                leading_separator = ". "
        if token.is_sent_start:
            sentence_start = token.i
        words.append(
            Word(
                start=start,
                end=end,
                normalized_text=normalized_text,
                leading_separator=leading_separator,
                head=token.head.i,
                relation=token.dep_,
                pos="SYM" if start in symbol_forms else token.pos_,
                span=spans[token.i],
                sentence=sentence_start,
            )
        )
    return tuple(words)


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P") and character not in "%#&@*"


def _get_span_starts(doc: Doc) -> list[int]:
    """Return the index of the first token of each token's entity or noun chunk."""
    starts = list(range(len(doc)))
    if len(doc) and doc.has_annotation("DEP"):
        for span in spacy.util.filter_spans([*doc.ents, *doc.noun_chunks]):
            starts[span.start : span.end] = [span.start] * len(span)
    return starts
