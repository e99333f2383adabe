"""Fine-tuning on a user's table: splits it, trains, evaluates, and writes the model card."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dman.analysis.finetuning import (
    USER_DATASET_NAME,
    ExtractionMetrics,
    FineTuningOptions,
    FineTuningResult,
    measure_extraction,
    sample_unchanged_predictions,
)
from dman.analysis.metrics import compare_paired_accuracy
from dman.checkpoint.manifest import read_manifest
from dman.checkpoint.registry import get_unused_output_directory, register_checkpoint
from dman.data.formats.dataframe import build_examples_dataframe
from dman.data.table import Table
from dman.export.model_card import write_model_card
from dman.inference.engine import Engine
from dman.schemas.examples import Example
from dman.training.finetune import (
    build_fine_tuning_trainer,
    find_missing_labels,
    split_train_validation,
)

if TYPE_CHECKING:
    from dman.api import Analyzer


def fine_tune_on_table(
    analyzer: "Analyzer",
    table: Table,
    output: str | Path | None,
    options: FineTuningOptions,
    on_progress: Callable[[float], object],
) -> FineTuningResult:
    """Implement `Analyzer.train`, which documents the arguments and the errors."""
    output_directory = Path(output) if output else get_unused_output_directory(table.name)
    device = analyzer.engine.device
    examples, totals = analyzer.job(table).build_training_examples(
        USER_DATASET_NAME, options.learn_extraction
    )
    train, validation = split_train_validation(
        examples,
        analyzer.spec.labels,
        table.name,
        totals.format_reasons(limit=1),
        analyzer.trained_text_hashes,
    )

    def evaluate_checkpoint(directory: Path) -> FineTuningResult:
        models, frame = (
            (analyzer, analyzer.load(directory, str(device))),
            build_examples_dataframe(validation, include_implicit=True),
        )
        before, after = (model.analyse(frame) for model in models)
        sample = sample_unchanged_predictions(before, after)
        methods_before, methods_after = (model.job(sample).compare_methods() for model in models)
        history = read_manifest(directory).training.history
        extraction = None
        if options.learn_extraction:
            base, tuned = (_evaluate_extraction(model.engine, validation) for model in models)
            extraction = base, tuned
        result = FineTuningResult(
            folder=output_directory,
            base_model=analyzer.provenance,
            row_counts=totals,
            training_aspect_count=sum(bool(m.label) for e in train for m in e.mentions),
            curve=[(epoch["loss"], epoch[USER_DATASET_NAME]) for epoch in history],
            metrics=(before.metrics, after.metrics),
            accuracy=compare_paired_accuracy(
                before.labeled_predictions["is_correct"], after.labeled_predictions["is_correct"]
            ),
            method_evaluations=(methods_before, methods_after),
            learning_rate=trainer.config.encoder_learning_rate,
            replayed_labels=find_missing_labels(train, analyzer.spec.labels),
            extraction=extraction,
        )
        on_progress(1.0)
        write_model_card(result, directory)
        return result

    trainer = build_fine_tuning_trainer(
        analyzer.checkpoint_directory, analyzer.engine, train, validation, output_directory, options
    )
    register_checkpoint(output_directory)
    result = trainer.train(on_progress, evaluate_checkpoint)
    assert result is not None
    return result


def _evaluate_extraction(engine: Engine, examples: Sequence[Example]) -> ExtractionMetrics:
    annotated = [example for example in examples if example.exhaustive]
    extracted = [
        engine.extract_aspects(engine.parse_texts([example.text]), include_implicit=False)[0]
        for example in annotated
    ]
    return measure_extraction(annotated, extracted)
