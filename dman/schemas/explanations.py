"""Explanations as plain data, which can be saved and rendered without a model.

The window is the range of words that the model encoded for an aspect. Word indices are relative
to the window.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise, starmap
from typing import Annotated, NamedTuple

from dman.schemas.diagnostics import CaptumAttributions, Diagnostics, Scores
from dman.schemas.examples import Aspect, Span
from dman.schemas.model_spec import WHOLE_TEXT
from dman.schemas.provenance import Provenance
from dman.schemas.settings import Settings
from dman.serialization import StoredAs

MASK_PLACEHOLDER = "▒▒▒"
NO_ASPECT_MESSAGE = "No aspect was found in the text."
CATEGORY_ABSENT_THRESHOLD = 0.1
TOP_WORD_COUNT = 3  # words listed as evidence, compared between methods, and masked together
# The best of n! orders has p = 1/n! against random orders, which is below 0.05 from n = 4.
MIN_CONTEXT_WORDS = 4
TOO_SHORT_VERDICT = (
    f"Too short to test: with fewer than {MIN_CONTEXT_WORDS} words to rank, "
    "no ranking can differ significantly from a random order."
)

Ranking = list[list[int]]
"""Groups of word indices with equal scores, by descending score. Each is in text order."""


class Edge(NamedTuple):
    """A dependency between two words in the window."""

    head: int
    dependent: int
    relation: str


@dataclass(frozen=True)
class StepAttribution:
    """The attention of one block, and the attribution at its input.

    Attributes:
        attention: The block's attention weights.
        word_scores: V_k, after Top-K.
        span_scores: V̂_k.
        mixed_scores: V̄_k, the weight of each word's outgoing edges in A^k.
        top_k_mass: Fraction of the total absolute attribution that Top-K retains.
        output_delta: The target label's probability minus its probability at the baseline.
        convergence_error: Distance between the sum of signed attributions and `output_delta`.
    """

    attention: Scores
    word_scores: Annotated[Scores, StoredAs("token")]
    span_scores: Annotated[Scores, StoredAs("span")]
    mixed_scores: Annotated[Scores, StoredAs("mixed")]
    top_k_mass: Annotated[float, StoredAs("kept")]
    output_delta: Annotated[float, StoredAs("rise")]
    convergence_error: float


@dataclass(frozen=True)
class Explanation:
    """The prediction and the word scores for one aspect.

    Attributes:
        text: The complete text.
        start: Character offset of the aspect term, or None for a category or the whole text.
        end: Its exclusive end offset, or None with `start`.
        probabilities: Probability by label, in the order of the model's labels.
        attribution_target: The attribution module's predicted label, which `steps` explain.
        settings: K, α and τ.
        words: Character offsets of every word in `text`.
        window_range: The range of `words` that the model encoded.
        aspect_words: The aspect's range of word indices. It is empty if `start` is None.
        steps: One item for each attribution step.
        edges: The dependency graph.
        span_ids: For each word, the index of the first word of its span.
        masked_word_indices: Words that were replaced by the mask token.
        checks: Diagnostics, if they were requested.
        model_scores: Word scores by name, for a model without attribution steps.
        category: Name of the category, or "" for a term.
        discussed: Probability that the text is about the category.
        implicit: Whether the aspect is an opinion expression whose target is not named.
        cut_edges: The parser's edges that the user removed. They are not in `edges`.
        edited_span_words: Indices of the words whose span differs from the parser's.
    """

    text: str
    start: int | None
    end: int | None
    probabilities: dict[str, float]
    attribution_target: Annotated[str, StoredAs("attributed")]
    settings: Settings
    words: tuple[Span, ...]
    window_range: Annotated[Span, StoredAs("read")]
    aspect_words: Span
    steps: tuple[StepAttribution, ...]
    edges: tuple[Edge, ...]
    span_ids: Annotated[tuple[int, ...], StoredAs("spans")]
    masked_word_indices: Annotated[tuple[int, ...], StoredAs("masked")] = ()
    checks: Diagnostics | None = None
    model_scores: Annotated[dict[str, Scores], StoredAs("views")] = field(default_factory=dict)
    category: str = ""
    discussed: float | None = None
    implicit: bool = False
    cut_edges: tuple[Edge, ...] = ()
    edited_span_words: tuple[int, ...] = ()

    @property
    def aspect(self) -> str:
        """The aspect term as it appears in the text, the category name, or "" if there is none."""
        return self.category if self.start is None else self.text[self.start : self.end]

    @property
    def is_whole_text(self) -> bool:
        """Whether the prediction is for the whole text, with no aspect."""
        return self.aspect_key == WHOLE_TEXT

    @property
    def subject(self) -> str:
        """What was classified, for a title: the aspect, or else the whole text."""
        return self.aspect or self.text

    @property
    def aspect_key(self) -> Aspect:
        """The category name or term offsets that identify the aspect in `Analyzer.explain`."""
        return self.category if self.start is None else (self.start, self.end or 0)

    @property
    def is_category_absent(self) -> bool:
        """Whether the aspect is a category that the text is probably not about."""
        return self.discussed is not None and self.discussed < CATEGORY_ABSENT_THRESHOLD

    @property
    def prediction(self) -> str:
        """The most probable label."""
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def window_offsets(self) -> tuple[Span, ...]:
        """Character offsets of each word in the window."""
        return self.words[slice(*self.window_range)]

    @property
    def display_words(self) -> list[str]:
        """The text of each word in the window, with `MASK_PLACEHOLDER` for masked words."""
        return [
            MASK_PLACEHOLDER if index in self.masked_word_indices else self.text[start:end]
            for index, (start, end) in enumerate(self.window_offsets)
        ]

    @property
    def non_aspect_words(self) -> list[int]:
        """Indices of the words in the window that are outside the aspect."""
        return [*range(self.aspect_words[0]), *range(self.aspect_words[1], len(self.span_ids))]

    @property
    def context_words(self) -> list[int]:
        """Indices of the words to rank. They include the aspect only if it is implicit."""
        return [*range(len(self.span_ids))] if self.implicit else self.non_aspect_words

    @property
    def window_scores(self) -> dict[str, Scores]:
        """Scores over the window: "attention", "step1", "step2", …, or else `model_scores`."""
        if not self.steps:
            return self.model_scores
        step_scores = {name: step.word_scores for name, step in self._steps_by_name.items()}
        return {"attention": self.steps[-1].attention, **step_scores}

    @property
    def applied_scores(self) -> dict[str, Scores]:
        """`window_scores`, with each step's scores as the graph receives them: after K and α."""
        steps = zip(self._steps_by_name.items(), self.settings.tau, strict=True)
        return self.window_scores | {
            name: tuple(score * tau for score in step.mixed_scores) for (name, step), tau in steps
        }

    @property
    def added_edges(self) -> list[Edge]:
        """The `edges` that the user added."""
        return [edge for edge in self.edges if edge.relation == "added"]

    @property
    def has_graph_edits(self) -> bool:
        """Whether the edges or the spans differ from the parser's."""
        return bool(self.cut_edges or self.added_edges or self.edited_span_words)

    @property
    def span_ranges(self) -> list[range]:
        """The word indices of each span, in text order."""
        starts = [word for word, span_id in enumerate(self.span_ids) if span_id == word]
        return [*starmap(range, pairwise([*starts, len(self.span_ids)]))]

    @property
    def scores(self) -> dict[str, list[float]]:
        """Scores over the complete text, by method. Words outside the window score 0."""
        prefix, suffix = (
            [0.0] * self.window_range[0],
            [0.0] * (len(self.words) - self.window_range[1]),
        )
        return {name: [*prefix, *scores, *suffix] for name, scores in self.window_scores.items()}

    @property
    def convergence_errors(self) -> dict[str, float]:
        """The convergence error of each step, keyed "step1", "step2" and so on."""
        return {name: step.convergence_error for name, step in self._steps_by_name.items()}

    @property
    def graph_score_names(self) -> list[str]:
        """Names of the `model_scores` that are edge weights of a graph."""
        return [name for name in self.model_scores if not name.endswith("attention")]

    @property
    def graph_methods(self) -> list[str]:
        """Names of the scores that weight a graph. It is empty if the model uses no graph."""
        return [*self._steps_by_name] or self.graph_score_names

    @property
    def main_method(self) -> str:
        """The method that provides the top words: the last step, or else attention."""
        return f"step{len(self.steps)}" if self.steps else "attention"

    @property
    def top_words(self) -> list[int]:
        """Up to `TOP_WORD_COUNT` top words of `main_method`. See `select_top_words`."""
        return self.select_top_words(self.window_scores[self.main_method])

    @property
    def top_word(self) -> int | None:
        """The context word with the unique highest positive score of `main_method`, or None."""
        return next(iter(self.select_top_words(self.window_scores[self.main_method], 1)), None)

    @property
    def is_too_short_to_test(self) -> bool:
        """Whether there are too few context words for a verdict from the deletion test."""
        return len(self.context_words) < MIN_CONTEXT_WORDS

    def get_phrase(self, words: range) -> str:
        """Return the text of a range of word indices, or "" if it is empty."""
        offsets = self.window_offsets[words.start : words.stop]
        return self.text[offsets[0][0] : offsets[-1][1]] if offsets else ""

    def is_consistent(self, labels: Collection[str]) -> bool:
        """Return whether the fields agree with each other and with the model's `labels`."""
        word_count = len(self.window_offsets)
        score_vectors = [*self.model_scores.values()]
        for step in self.steps:
            score_vectors += [step.attention, step.word_scores, step.span_scores, step.mixed_scores]
        if self.checks:
            score_vectors += [
                self.checks.encoder_attention,
                *self.checks.captum_attributions.scores.values(),
            ]
        indices = [
            *self.masked_word_indices,
            *self.span_ids,
            *self.edited_span_words,
            *(word for edge in (*self.edges, *self.cut_edges) for word in edge[:2]),
        ]
        return (
            {word_count} == {len(self.span_ids), *map(len, score_vectors)}
            and all(0 <= index < word_count for index in indices)
            and all(weight >= 0 for step in self.steps for weight in step.mixed_scores)
            and (not self.checks or self.checks.is_consistent(labels))
            and 0 <= self.aspect_words[0] <= self.aspect_words[1] <= word_count > 0
            and (self.start is None) == (self.aspect_words[0] == self.aspect_words[1])
            and (self.start is None or not self.category)
            and len(self.steps) == len(self.settings.tau)
            and bool(self.steps) != ("attention" in self.model_scores)
            and all(map(str.isidentifier, self.model_scores))
            and self.probabilities.keys() == {*labels}
            and self.attribution_target in labels
        )

    def collect_additional_scores(
        self, encoder_attention: Scores, references: CaptumAttributions | None = None
    ) -> dict[str, Scores]:
        """Collect the word scores that are not in `window_scores`.

        Args:
            encoder_attention: The encoder's attention from the aspect.
            references: Captum attributions. They are included only for the predicted label.

        Returns:
            Scores by method name, including the attention of every block but the last.
        """
        scores = {"encoder": encoder_attention}
        for number, step in enumerate(self.steps[:-1], start=1):
            scores[f"block{number}"] = step.attention
        if references and references.label == self.prediction:
            scores |= references.scores
        return scores

    def rank_words(self, scores: Scores) -> Ranking:
        """Rank the context words without breaking ties.

        Args:
            scores: One score for each word in the window.

        Returns:
            Groups of word indices with equal scores, by descending score.
        """
        groups: dict[float, list[int]] = {}
        for word in self.context_words:
            groups.setdefault(scores[word], []).append(word)
        return [groups[score] for score in sorted(groups, reverse=True)]

    def select_top_words(self, scores: Scores, limit: int = TOP_WORD_COUNT) -> list[int]:
        """Select the context words that are in the top `limit` under every tie-break.

        Words whose score is not positive, or that tie for the lowest score, are excluded.

        Args:
            scores: One score for each word in the window.
            limit: Maximum number of words.

        Returns:
            Word indices by descending score, with tied words in text order. May be empty.
        """
        ranking = self.rank_words(scores)
        selected: list[int] = []
        for group in ranking:
            is_tied_last = len(group) > 1 and group is ranking[-1]
            if is_tied_last or scores[group[0]] <= 0 or len(selected) + len(group) > limit:
                break
            selected += group
        return selected

    @property
    def _steps_by_name(self) -> dict[str, StepAttribution]:
        return {f"step{number}": step for number, step in enumerate(self.steps, start=1)}


@dataclass(frozen=True)
class ExplainedText:
    """A text and the sequence of its explanations, one for each aspect."""

    text: str
    explanations: tuple[Explanation, ...]
    settings: Settings
    provenance: Provenance

    def __len__(self) -> int:
        return len(self.explanations)

    def __iter__(self) -> Iterator[Explanation]:
        return iter(self.explanations)

    def __getitem__(self, index: int) -> Explanation:
        return self.explanations[index]
