"""The model card of a fine-tuned checkpoint."""

from pathlib import Path

from dman.analysis.finetuning import FineTuningResult
from dman.atomic_io import atomic_write
from dman.render.markdown import render_markdown_table
from dman.render.training_report import build_training_tables, plot_learning_curves


def write_model_card(result: FineTuningResult, checkpoint_directory: Path) -> None:
    """Write README.md and the learning curves to `checkpoint_directory`. They contain no texts."""
    base_model, image_links = result.base_model, []
    for name, chart in plot_learning_curves(result).items():
        chart.save(checkpoint_directory / f"{name}.svg")
        image_links.append(f"![{chart.title}]({name}.svg)")
    paragraphs = (
        f"# {result.folder.name}",
        f"Fine-tuned with `dman train` from {base_model.model} "
        f"({base_model.weights_checksum}), whose "
        "license terms apply: the bundled checkpoints are for non-commercial research only.",
        *map(render_markdown_table, build_training_tables(result)),
        *image_links,
    )
    with atomic_write(checkpoint_directory / "README.md") as file:
        file.write(("\n\n".join(paragraphs) + "\n").encode(errors="replace"))
