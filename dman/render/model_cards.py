"""A one-paragraph description of each model, and its model card as HTML."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup

from dman.checkpoint.manifest import read_manifest
from dman.datasets.registry import DATASETS
from dman.models.configs import ModelConfig
from dman.paths import BUNDLED_CHECKPOINTS_DIRECTORY
from dman.render.html_components import format_action
from dman.render.templating import render_template

# No HTML, link or image is enabled. Outside the bundled cards, neither is any other inline syntax,
# so a name that the user chose is displayed as it was typed.
_BLOCK_RULES = ("table", "heading", "list", "fence")
_PLAIN_PARSER = MarkdownIt("zero").enable(_BLOCK_RULES)
_BUNDLED_PARSER = MarkdownIt("zero").enable([*_BLOCK_RULES, "emphasis", "backticks"])
_LINK = re.compile(r"\[([^]]*)]\([^)]*\)")
_CURVE_IMAGE = re.compile(r"^!\[([^]\n]*)]\((\w+\.svg)\)$", re.MULTILINE)


class ModelCard(NamedTuple):
    """A model's plain-text description, and its card's markup, which is empty if it has none."""

    description: str
    body: Markup = Markup()


def read_checkpoint_card(directory: Path) -> ModelCard:
    """Describe the checkpoint in `directory` from its config, and render its README.md.

    Raises:
        ModelError: The config is corrupt.
    """
    manifest = read_manifest(directory)
    config, training, spec = manifest.model, manifest.training, manifest.model.spec
    aspects = f"{len(spec.categories)} aspect categories" if spec.categories else "aspect terms"
    sentences = [
        f"{config.architecture.upper()} on {config.encoder.name.rpartition('/')[2]}.",
        f"{'Finds and classifies' if spec.extracts_aspects else 'Classifies'} {aspects}"
        f"{' and implicit aspects' if spec.extracts_implicit_aspects else ''}.",
    ]
    if spec.step_count:
        supervision = "supervised" if training.is_attribution_supervised else "unsupervised"
        sentences.append(f"Explains with {spec.step_count}-step {supervision} attribution.")
    else:
        sentences.append("Has no attribution steps, so no K, α or τ.")
    if training.text_hashes:
        sentences.append(f"Fine-tuned on {len(training.text_hashes):,} of a user's texts.")
    elif training.datasets:
        titles = (DATASETS[name].title for name in training.datasets)
        sentences.append(f"Its training data includes {', '.join(titles)}.")
    return ModelCard(" ".join(sentences), _render_readme(directory))


def build_classifier_card(config: ModelConfig) -> ModelCard:
    """Describe a Hugging Face classifier: its kind and its labels."""
    spec = config.spec
    return ModelCard(
        f"A Hugging Face {spec.kind_description}, with the labels {', '.join(spec.labels.names)}. "
        "Has no attribution steps, so no K, α or τ."
    )


def render_model_list(cards: Mapping[str, ModelCard], selected_name: str) -> str:
    """Render `cards` by model name. Each other model's button has its name as the action."""
    return render_template(
        "model_list", cards=cards, selected_name=selected_name, format_action=format_action
    )


def _render_readme(directory: Path) -> Markup:
    path = directory / "README.md"
    if not path.is_file():
        return Markup()
    markdown = path.read_text(encoding="utf-8", errors="replace")
    markdown = re.sub(r"\A# .*", "", markdown)  # the list already shows the name
    if directory.parent == BUNDLED_CHECKPOINTS_DIRECTORY.resolve():
        return Markup(_BUNDLED_PARSER.render(_LINK.sub(r"\1", markdown)))  # no file is served
    body = Markup(_PLAIN_PARSER.render(_CURVE_IMAGE.sub("", markdown)))
    for title, file_name in _CURVE_IMAGE.findall(markdown):
        if (directory / file_name).is_file():
            content = base64.b64encode((directory / file_name).read_bytes()).decode()
            body += Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(
                title, content
            )
    return body
