"""Command-line hints for errors, by code. Messages outside this package name no flags."""

from dman.errors import DmanError

_LABELS_EXAMPLE = "--labels 0=negative,1=neutral,2=positive"

# A hint may name the error's parameters in braces.
HINTS = {
    "ambiguous_dates": "Use --date-order day or --date-order month.",
    "aspects_not_supported": "Use --kind, or --against-kind for the second model.",
    "checkpoint_mismatch": "Select that checkpoint with --model.",
    "column_ambiguous": "Use --{role}-column.",
    "column_not_found": "Use --{role}-column.",
    "corrupt_training_state": "Use --output.",
    "dataset_not_found": "Use --data.",
    "device_unavailable": "Use --device cpu.",
    "gpu_out_of_memory": "Use --device cpu.",
    "invalid_encoding": "Use --encoding.",
    "invalid_label_mapping": f"Example: {_LABELS_EXAMPLE}.",
    "label_mismatch": "Use --label-names or --against-label-names.",
    "missing_aspect_column": "Use --aspect-column, or run `dman findings`.",
    "missing_labels": f"Use --label-column, and a mapping such as {_LABELS_EXAMPLE}.",
    "no_scored_rows": "`dman predict` writes the records.",
    "output_directory_exists": "Use --output.",
    "output_has_user_work": "Use --overwrite.",
    "resume_input_changed": "Use --overwrite.",
    "stale_experiment_checkpoint": "Use --work.",
    "terms_with_aspect_column": "To ignore the column, use --aspect-column ''.",
    "unknown_category": "`dman models` lists every category.",
    "unknown_preset": "To fine-tune another model, specify a FILE.",
    "unmapped_labels": f"Example: {_LABELS_EXAMPLE}.",
}


def format_error(error: DmanError) -> str:
    """Return the message of `error`, followed by the hint for its code if there is one."""
    hint = HINTS.get(error.code)
    return f"{error} {hint.format_map(error.parameters)}" if hint else str(error)
