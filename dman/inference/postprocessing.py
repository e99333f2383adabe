"""Converts a model's tensors to explanations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from dman.devices import guard_device_calls
from dman.inference.engine import Engine
from dman.inference.preconditions import require_aspect_input
from dman.models.outputs import Features, StepAttributions
from dman.schemas.examples import Aspect
from dman.schemas.explanations import Edge, Explanation, StepAttribution
from dman.schemas.model_spec import WHOLE_TEXT
from dman.schemas.settings import Settings
from dman.text.aspect_matching import resolve_aspect_list
from dman.text.passage import AspectQuery
from dman.text.tokenized_document import TokenizedDocument


@dataclass(frozen=True)
class AspectInput:
    """One aspect of one text."""

    tokenized_document: TokenizedDocument
    aspect: Aspect
    query: AspectQuery

    @classmethod
    def from_aspect(
        cls, engine: Engine, tokenized_document: TokenizedDocument, aspect: Aspect
    ) -> Self:
        """Build the input for a term's character offsets, a category's name or `WHOLE_TEXT`.

        Raises:
            InputError: The offsets contain no word, or the input has too many tokens.
        """
        return cls(tokenized_document, aspect, engine.build_query(tokenized_document, aspect))

    @property
    def category(self) -> str:
        """The category, or "" for a term or the whole text."""
        return self.aspect if isinstance(self.aspect, str) else ""

    @property
    def span(self) -> tuple[int, int] | tuple[None, None]:
        """A term's character offsets. A category has none."""
        return (None, None) if isinstance(self.aspect, str) else self.aspect


def build_aspect_inputs(
    engine: Engine, tokenized_document: TokenizedDocument, aspects: str | Iterable[Aspect] | None
) -> list[AspectInput]:
    """Build one input for each distinct aspect that is named or, if `aspects` is None, extracted.

    Raises:
        InputError: An aspect is invalid, or the model takes none.
    """
    if aspects is None:
        [resolved] = engine.extract_aspects([tokenized_document])
    elif engine.spec.is_whole_text:
        if any(aspect != WHOLE_TEXT for aspect in aspects):
            require_aspect_input(engine.spec, "Omit the aspects")
        resolved = [WHOLE_TEXT]
    else:
        text = tokenized_document.document.text
        resolved = resolve_aspect_list(engine.spec.categories, text, aspects)
    return [
        AspectInput.from_aspect(engine, tokenized_document, aspect)
        for aspect in dict.fromkeys(resolved)
    ]


def explain_aspects(
    engine: Engine, aspect_inputs: Sequence[AspectInput], settings: Settings
) -> list[Explanation]:
    """Run the model, and return one explanation for each input, in order."""
    explanations: dict[int, Explanation] = {}
    for batch in engine.compute_features([aspect_input.query for aspect_input in aspect_inputs]):
        batch_inputs = [aspect_inputs[index] for index in batch.indices]
        results = build_explanations(engine, batch_inputs, batch.features, settings)
        explanations.update(zip(batch.indices, results, strict=True))
    return [explanations[index] for index in range(len(aspect_inputs))]


@guard_device_calls()
def build_explanations(
    engine: Engine, aspect_inputs: Sequence[AspectInput], features: Features, settings: Settings
) -> list[Explanation]:
    """Apply `settings` to a batch's features, and return one explanation for each row."""
    output, labels = engine.predict(features, settings), engine.spec.labels.names
    passages = [aspect_input.query.passage for aspect_input in aspect_inputs]
    word_counts = [len(passage) for passage in passages]
    steps = _build_steps(output.steps, word_counts) if output.steps else [()] * len(aspect_inputs)
    word_scores = {name: _to_lists(scores) for name, scores in output.word_scores.items()}
    probabilities = _to_lists(output.logits.softmax(-1))
    targets = features.logits.argmax(-1).tolist()
    presence = engine.predict_category_presence(passages, [s.category for s in aspect_inputs])
    return [
        Explanation(
            text=aspect_input.tokenized_document.document.text,
            start=aspect_input.span[0],
            end=aspect_input.span[1],
            probabilities=dict(zip(labels, probabilities[row], strict=True)),
            attribution_target=labels[targets[row]],
            settings=settings,
            words=aspect_input.tokenized_document.document.word_offsets,
            window_range=(passage.offset, passage.offset + len(passage)),
            aspect_words=aspect_input.query.aspect,
            steps=steps[row],
            edges=tuple(_build_edge(aspect_input, *edge) for edge in passage.edges),
            span_ids=passage.spans,
            masked_word_indices=passage.masked_word_indices,
            model_scores={
                name: tuple(rows[row][: len(passage)]) for name, rows in word_scores.items()
            },
            category=aspect_input.category,
            discussed=presence[row],
            implicit=engine.is_implicit(aspect_input.tokenized_document, aspect_input.aspect),
        )
        for row, (aspect_input, passage) in enumerate(zip(aspect_inputs, passages, strict=True))
    ]


def _build_steps(
    steps: StepAttributions, word_counts: list[int]
) -> list[tuple[StepAttribution, ...]]:
    scores = [steps.attention, steps.word_scores, steps.span_scores, steps.mixed_scores]
    metrics = [steps.top_k_mass, steps.output_delta, steps.convergence_error]
    all_scores, all_metrics = _to_lists(torch.stack(scores, 2)), _to_lists(torch.stack(metrics, 2))
    return [
        tuple(
            StepAttribution(*(tuple(values[:count]) for values in step_scores), *step_metrics)  # type: ignore[arg-type]
            for step_scores, step_metrics in zip(row_scores, row_metrics, strict=True)
        )
        for row_scores, row_metrics, count in zip(all_scores, all_metrics, word_counts, strict=True)
    ]


def _build_edge(aspect_input: AspectInput, head: int, dependent: int) -> Edge:
    offset = aspect_input.query.passage.offset
    word = aspect_input.tokenized_document.document.words[dependent + offset]
    return Edge(head, dependent, word.relation if word.head == head + offset else "added")


def _to_lists(tensor: Tensor) -> list[Any]:
    """Convert to nested lists, rounded to float32's precision."""
    return tensor.cpu().double().round(decimals=7).tolist()
