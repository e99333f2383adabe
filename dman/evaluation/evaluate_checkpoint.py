"""A checkpoint's metrics on the public datasets, through the same path as a user's file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from dman.analysis.metrics import (
    build_confusion_matrix,
    compute_calibration_curve,
    compute_metrics,
    estimate_proportion,
)
from dman.api import Analyzer
from dman.data.formats.dataframe import build_examples_dataframe
from dman.errors import InputError
from dman.evaluation.attribution_metrics import (
    compare_with_occlusion,
    describe_attributions,
    summarize_attributions,
)
from dman.evaluation.extraction_metrics import (
    compute_exact_f1,
    compute_overlap_fraction,
)
from dman.inference.batch_prediction import RowResult, resolve_aspects, score_aspects
from dman.inference.engine import Engine
from dman.schemas.checkpoint_metrics import CheckpointMetrics, DatasetMetrics, ImplicitMetrics
from dman.schemas.evaluation import Estimate, MethodEvaluation
from dman.schemas.examples import Aspect, Example, Mention, Row
from dman.schemas.labels import LabelSchema
from dman.schemas.records import build_provenance_record
from dman.schemas.settings import Settings

CHUNK_SIZE = 256  # texts whose encodings are in memory at once
MAX_OCCLUSION_WORDS = 40  # of a text; the cost of occlusion is quadratic in its length


def evaluate_checkpoint(
    analyzer: Analyzer,
    examples: Sequence[Example],
    arts_paths: Mapping[str, Path],
    compare: bool = False,
    occlusion_count: int = 0,
    **settings: Any,
) -> CheckpointMetrics:
    """Evaluate a model on each source among the examples.

    Args:
        analyzer: The loaded model.
        examples: Annotated texts.
        arts_paths: The ARTS file of each source whose robustness is measured.
        compare: Whether to run the masking test on every aspect.
        occlusion_count: Aspects per source on which the methods are compared with occlusion.
        **settings: `k`, `alpha` and `tau`.

    Returns:
        The metrics of each source, and the occlusion comparison over all of them.

    Raises:
        InputError: A source has no labelled explicit aspect that the model can score.
    """
    engine, resolved = analyzer.engine, analyzer.settings(**settings)
    by_source = defaultdict(list)
    for example in examples:
        by_source[example.source].append(example)
    datasets, occlusion_rows = {}, []
    for source, group in by_source.items():
        comparison = (
            analyzer.job(build_examples_dataframe(group), **settings).compare_methods()
            if compare
            else None
        )
        arts_path = arts_paths.get(source)
        arts = measure_robustness(analyzer, arts_path, **settings) if arts_path else None
        datasets[source] = _evaluate_dataset(engine, group, resolved, comparison, arts)
        rows = [
            row
            for row, mention in _iterate_rows(group, engine.spec.labels)
            if not mention.implicit and len(row.text.split()) <= MAX_OCCLUSION_WORDS
        ]
        occlusion_rows += Random(0).sample(rows, min(occlusion_count, len(rows)))
    occlusion = compare_with_occlusion(engine, occlusion_rows, resolved) if occlusion_rows else None
    made_with = build_provenance_record(analyzer.provenance, resolved) | {
        "hardware": engine.hardware
    }
    return CheckpointMetrics(made_with, datasets, occlusion)


def measure_robustness(analyzer: Analyzer, arts_path: Path, **settings: Any) -> Estimate:
    """Return ARTS's score: the proportion of examples that are correct in all their variants.

    A variant that cannot be scored, because its offsets are wrong, counts as incorrect.
    """
    is_correct: dict[str, bool] = defaultdict(lambda: True)
    for record in analyzer.analyse(arts_path, **settings).entries:
        is_correct[record.columns["id"]] &= record.prediction == record.label
    return estimate_proportion(sum(is_correct.values()), len(is_correct))


def _evaluate_dataset(
    engine: Engine,
    examples: Sequence[Example],
    settings: Settings,
    comparison: MethodEvaluation | None,
    arts: Estimate | None,
) -> DatasetMetrics:
    annotates_implicit = examples[0].implicit_exhaustive
    extracts = engine.spec.extracts_aspects and (examples[0].exhaustive or annotates_implicit)
    labels, predictions, confidences, implicit_correct, statistics = [], [], [], [], []
    extracted: list[list[tuple[Aspect, bool]]] = []
    refused_count = 0
    for start in range(0, len(examples), CHUNK_SIZE):
        chunk = examples[start : start + CHUNK_SIZE]
        pairs = [*_iterate_rows(chunk, engine.spec.labels)]
        row_results = score_aspects(
            engine,
            resolve_aspects(engine, [row for row, _ in pairs], extract_aspects=False),
            settings,
        )
        for (_, mention), row_result in zip(pairs, row_results, strict=True):
            if not (result := row_result.explanation):
                refused_count += not mention.implicit
            elif mention.implicit:
                implicit_correct.append(result.prediction == mention.label)
            else:
                labels.append(str(mention.label))
                predictions.append(result.prediction)
                confidences.append(result.probabilities[result.prediction])
                statistics.append(describe_attributions(row_result))
        if extracts:
            extracted += _extract_aspects(engine, chunk, row_results)
    if not labels:
        raise InputError(
            f"Dataset {examples[0].source} has no labelled explicit aspect that the model can "
            f"score ({refused_count} refused).",
            code="no_scored_aspects",
            dataset=examples[0].source,
        )

    def select_predicted(implicit: bool) -> list[list[Any]]:
        return [[aspect for aspect, flag in own if flag == implicit] for own in extracted]

    def select_gold(implicit: bool) -> list[list[Any]]:
        return [
            [m.category or (m.start, m.end) for m in e.mentions if m.implicit == implicit]
            for e in examples
        ]

    implicit_metrics = None
    if extracts and annotates_implicit and implicit_correct:
        implicit_metrics = ImplicitMetrics(
            count=len(implicit_correct),
            precision=compute_overlap_fraction(select_predicted(True), select_gold(True)),
            recall=compute_overlap_fraction(select_gold(True), select_predicted(True)),
            accuracy=fmean(implicit_correct),
        )
    is_correct = [label == predicted for label, predicted in zip(labels, predictions, strict=True)]
    label_names = engine.spec.labels.names
    return DatasetMetrics(
        metrics=compute_metrics(
            build_confusion_matrix(labels, predictions, label_names), label_names
        ),
        refused=refused_count,
        calibration_error=compute_calibration_curve(confidences, is_correct).error,
        extraction_f1=compute_exact_f1(select_predicted(False), select_gold(False))
        if extracts
        else None,
        implicit=implicit_metrics,
        attributions=summarize_attributions(statistics) if engine.spec.step_count > 1 else None,
        comparison=comparison,
        arts=arts,
    )


def _iterate_rows(
    examples: Sequence[Example], labels: LabelSchema
) -> Iterator[tuple[Row, Mention]]:
    """Yield each mention whose label is in `labels`, with the row that a file would have."""
    for number, example in enumerate(examples, start=1):
        for mention in example.mentions:
            if mention.label in labels.names:
                start, end = (None, None) if mention.category else (mention.start, mention.end)
                aspect, label = mention.category, mention.label
                yield (
                    Row(number, example.text, aspect, start, end, label, mention.opinions),
                    mention,
                )


def _extract_aspects(
    engine: Engine, examples: Sequence[Example], row_results: Sequence[RowResult]
) -> list[list[tuple[Aspect, bool]]]:
    """Return each example's (aspect, implicit) pairs, reusing the encodings of `row_results`."""
    by_text = {o.row.text: o.aspect_input.tokenized_document for o in row_results if o.aspect_input}
    new_texts = [example.text for example in examples if example.text not in by_text]
    by_text |= zip(new_texts, engine.parse_texts(new_texts), strict=True)
    tokenized_documents = [by_text[example.text] for example in examples]
    return [
        [(aspect, engine.is_implicit(tokenized_document, aspect)) for aspect in aspects]
        for tokenized_document, aspects in zip(
            tokenized_documents, engine.extract_aspects(tokenized_documents), strict=True
        )
    ]
