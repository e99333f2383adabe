"""One aspect with its features cached, so that settings and structure can change cheaply."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch

from dman.devices import guard_device_calls
from dman.errors import InputError
from dman.explain.graph_edits import GraphEdits, assign_span, subtract_edges
from dman.inference.engine import Engine
from dman.inference.postprocessing import AspectInput, build_explanations
from dman.models.outputs import Features
from dman.schemas.diagnostics import Scores
from dman.schemas.examples import Aspect, Span
from dman.schemas.explanations import Edge, Explanation
from dman.schemas.settings import Settings
from dman.text.aspect_matching import find_occurrences, track_span
from dman.text.document import Document
from dman.text.passage import AspectQuery, Passage
from dman.text.validation import validate_text
from dman.text.word_edits import align_words, fit_replacement


@dataclass(frozen=True, eq=False)
class Inspection:
    """Every edit returns a new inspection. Word indices are relative to `passage`.

    Edits of the graph are kept when words are masked or the text is changed.
    """

    engine: Engine
    aspect_input: AspectInput
    features: Features
    parsed_passage: Passage | None = None  # has the parser's graph, once the graph is replaced

    @classmethod
    def from_inputs(
        cls, engine: Engine, aspect_inputs: Sequence[AspectInput]
    ) -> list["Inspection"]:
        """Compute the inputs' features in batches, and return one inspection for each."""
        features = engine.compute_example_features(
            [aspect_input.query for aspect_input in aspect_inputs]
        )
        return [cls(engine, *pair) for pair in zip(aspect_inputs, features, strict=True)]

    @property
    def passage(self) -> Passage:
        """The window of the text that the model encoded."""
        return self.aspect_input.query.passage

    @cached_property
    def graph_edits(self) -> GraphEdits:
        """The differences from the parser's graph. It is false if there are none."""
        return GraphEdits.from_passages(self.parsed_passage or self.passage, self.passage)

    def explain(self, settings: Settings | None = None) -> Explanation:
        """Explain the aspect, with no encoder pass and no gradient computation.

        Args:
            settings: K, α and τ, or None for the model's defaults.
        """
        if settings is None or settings == self.engine.spec.default_settings:
            return self._default_explanation
        return self._build_explanation(settings)

    @cached_property
    def _default_explanation(self) -> Explanation:
        return self._build_explanation(self.engine.spec.default_settings)

    def _build_explanation(self, settings: Settings) -> Explanation:
        [explanation] = build_explanations(
            self.engine, [self.aspect_input], self.features, settings
        )
        edits, words = self.graph_edits, self._document.words[self.passage.offset :]
        return replace(
            explanation,
            cut_edges=tuple(Edge(*edge, words[edge[1]].relation) for edge in edits.cut_edges),
            edited_span_words=tuple(word for span in edits.spans for word in span),
        )

    @torch.no_grad()
    @guard_device_calls()
    def encoder_attention(self) -> Scores:
        """Return the last encoder layer's attention, averaged over heads and the aspect's tokens.

        Raises:
            InputError: The model does not expose its encoder's attention.
        """
        if not self.engine.spec.supports_encoder_attention:
            raise InputError(
                "This model does not support encoder attention.",
                code="unsupported_capability",
                capability="encoder_attention",
            )
        return tuple(self.engine.model.compute_encoder_attention(self.aspect_input.query).tolist())

    def toggle_edge(self, first: int, second: int) -> "Inspection":
        """Remove the edge between two words, or add it if there is none.

        Raises:
            InputError: An index is out of range, or the two are equal.
        """
        self._validate_word_indices(first, second)
        if first == second:
            raise InputError("An edge joins two different words.", code="invalid_edge")
        edges, pair = self.passage.edges, (first, second)
        if (other_edges := subtract_edges(edges, [pair])) != edges:
            return self.replace_graph(other_edges)
        # A restored edge keeps the parser's direction, and with it its relation.
        is_reversed = pair[::-1] in self.graph_edits.cut_edges
        return self.replace_graph((*edges, (second, first) if is_reversed else pair))

    def create_span(self, first: int, last: int) -> "Inspection":
        """Make one span of two words and the words between them."""
        self._validate_word_indices(first, last)
        return self.replace_graph(spans=assign_span(self.passage.spans, *sorted((first, last))))

    def split_span(self, word: int) -> "Inspection":
        """Split a word's span into spans of one word."""
        self._validate_word_indices(word)
        spans = self.passage.spans
        return self.replace_graph(spans=[i if s == spans[word] else s for i, s in enumerate(spans)])

    @torch.no_grad()
    @guard_device_calls()
    def replace_graph(
        self, edges: Sequence[Span] | None = None, spans: Sequence[int] | None = None
    ) -> "Inspection":
        """Replace the edges or the spans. The model reuses the features that they do not affect."""
        passage = replace(
            self.passage,
            edges=self.passage.edges if edges is None else tuple(edges),
            spans=self.passage.spans if spans is None else tuple(spans),
        )
        aspect_input = self._replace_passage(passage)
        features = self.engine.model.replace_graph(self.features, [aspect_input.query])
        return Inspection(self.engine, aspect_input, features, self.parsed_passage or self.passage)

    def mask(self, words: Collection[int]) -> "Inspection":
        """Replace the words at these indices with the mask token.

        Raises:
            InputError: An index is out of range.
        """
        self._validate_word_indices(*words)
        passage = self.passage.mask_words(words, self.engine.tokenizer.mask_token_id)
        [masked] = self.from_inputs(self.engine, [self._replace_passage(passage)])
        return replace(masked, parsed_passage=self.parsed_passage)

    def replace_word(self, word: int, replacement: str) -> "Inspection":
        """Replace one word. Part of a contraction becomes a separate word.

        Raises:
            InputError: The index is out of range.
        """
        self._validate_word_indices(word)
        start, end = self._document.word_offsets[self.passage.offset + word]
        return self.splice(*fit_replacement(self._document.text, start, end, replacement.strip()))

    def splice(self, start: int, end: int, replacement: str) -> "Inspection":
        """Replace the characters `text[start:end]`, and shift the aspect's offsets to match."""
        text, aspect = self._document.text, self.aspect_input.aspect
        growth = len(replacement) - (end - start)
        if not isinstance(aspect, str):
            first, last = aspect
            if start < last and end > first:  # the aspect itself changes
                aspect = min(first, start), max(last, end) + growth
            elif end <= first:
                aspect = first + growth, last + growth
        return self.replace_text(text[:start] + replacement + text[end:], aspect)

    def edit(self, text: str) -> "Inspection":
        """Replace the text with an edited one, and track the aspect into it.

        Raises:
            InputError: The edited text does not contain the aspect.
        """
        old_text, old_aspect = self._document.text, self.aspect_input.aspect
        aspect = (
            old_aspect if isinstance(old_aspect, str) else track_span(old_text, old_aspect, text)
        )
        if aspect is None:
            term = self.explain().aspect
            message = f"The edited text has lost the aspect {term!r}. Keep it in."
            if find_occurrences(text, term):
                message = (
                    f"The edit removes the selected occurrence of {term!r}, and keeps another. "
                    "Select that one as the aspect, or keep both."
                )
            raise InputError(message, code="aspect_not_found", aspect=term)
        return self.replace_text(text, aspect)

    def replace_text(self, text: str, aspect: Aspect, check_language: bool = True) -> "Inspection":
        """Inspect another text and aspect with the same model.

        Args:
            text: The new text.
            aspect: The aspect in `text`.
            check_language: Whether to refuse non-English text. A generated variant skips this,
                since deleting a word can leave only loan words.
        """
        engine = self.engine
        validate_text(text, check_language)
        aspect_input = AspectInput.from_aspect(engine, engine.parse_texts([text])[0], aspect)
        [inspection] = self.from_inputs(engine, [aspect_input])
        if not self.graph_edits:
            return inspection
        passage = self.transfer_graph_edits(aspect_input).passage
        return inspection.replace_graph(passage.edges, passage.spans)

    def transfer_graph_edits(self, target: AspectInput) -> AspectQuery:
        """Return the query of `target`, with `graph_edits` repeated on the corresponding words."""
        if not self.graph_edits:
            return target.query
        indices = align_words(_list_words(self.aspect_input), _list_words(target), True)
        return replace(target.query, passage=self.graph_edits.apply(target.query.passage, indices))

    @property
    def _document(self) -> Document:
        return self.aspect_input.tokenized_document.document

    def _replace_passage(self, passage: Passage) -> AspectInput:
        return replace(self.aspect_input, query=replace(self.aspect_input.query, passage=passage))

    def _validate_word_indices(self, *indices: int) -> None:
        if not all(0 <= index < len(self.passage) for index in indices):
            raise InputError(
                f"Words are numbered from 0 to {len(self.passage) - 1}.",
                code="invalid_word_index",
                word_count=len(self.passage),
            )


def _list_words(aspect_input: AspectInput) -> list[str]:
    document, passage = aspect_input.tokenized_document.document, aspect_input.query.passage
    offsets = document.word_offsets[passage.offset : passage.offset + len(passage)]
    return [document.text[start:end] for start, end in offsets]
