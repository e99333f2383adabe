"""Options that several commands share."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dman.api import Analyzer
    from dman.schemas.model_spec import ModelSpec


def add_device_option(parser: ArgumentParser) -> None:
    """Add `--device`."""
    parser.add_argument("--device", help="cuda, mps or cpu (default: the first available)")


def add_model_options(parser: ArgumentParser) -> None:
    """Add `--model` and `--device`."""
    parser.add_argument(
        "--model",
        default="dman",
        metavar="NAME|DIR|ID",
        help="dman (the default), dman-paper, tbgcn, acmagcnn, a model that you trained, or a "
        "Hugging Face sequence classifier",
    )
    add_device_option(parser)


def add_classifier_options(parser: ArgumentParser, prefix: str = "") -> None:
    """Add `--kind` and `--label-names`, with `prefix` before each name."""
    group = parser.add_argument_group(f"a Hugging Face --{prefix.rstrip('-') or 'model'}")
    group.add_argument(
        f"--{prefix}kind",
        choices=("sentence-pair", "whole-text"),
        help="its input: a text and an aspect, or a text (default: inferred, else whole-text)",
    )
    group.add_argument(
        f"--{prefix}label-names",
        type=lambda value: [name.strip() for name in value.split(",")],
        metavar="NAME,…",
        help="new names for its labels, in the order of its logits",
    )


def add_against_options(parser: ArgumentParser, is_required: bool) -> None:
    """Add `--against`, with its own classifier options."""
    parser.add_argument(
        "--against", required=is_required, metavar="NAME|DIR|ID", help="a model to compare with"
    )
    add_classifier_options(parser, "against-")


def add_settings_options(parser: ArgumentParser) -> None:
    """Add `--k`, `--alpha` and `--tau`."""
    group = parser.add_argument_group("settings (default: the checkpoint's)")
    group.add_argument("--k", type=int, help="dimensions that Top-K keeps: 1 to the head size")
    group.add_argument(
        "--alpha", type=float, help="weight of word scores against span scores: 0 to 1"
    )
    group.add_argument(
        "--tau",
        type=parse_floats,
        action="extend",
        help="graph temperature: above 0; one value, or one for each step",
    )


def add_data_option(parser: ArgumentParser) -> None:
    """Add `--data`."""
    parser.add_argument(
        "--data",
        type=Path,
        default=Path("data"),
        metavar="DIR",
        help="the directory of the public datasets (default: data)",
    )


def add_overwrite_option(parser: ArgumentParser) -> None:
    """Add `--overwrite`."""
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace an output that holds corrections, or that another program wrote or edited",
    )


def parse_floats(value: str) -> list[float]:
    """Parse comma-separated floats, such as "0.04,0.07"."""
    return [float(part) for part in value.split(",")]


def merge_option_values(arguments: Sequence[str]) -> list[str]:
    """Rewrite `--tau 0.04 0.07` and `--labels -1=negative` as `--option=value`, for argparse."""
    merged: list[str] = []
    for argument in arguments:
        previous = merged[-1] if merged else ""
        if previous in ("--tau", "--labels"):
            merged[-1] += f"={argument}"
        elif previous.startswith("--tau=") and re.fullmatch(r"[\d.]+(e-?\d+)?", argument):
            merged[-1] += f",{argument}"
        else:
            merged.append(argument)
    return merged


def get_settings(args: Namespace) -> dict[str, Any]:
    """Return K, α and τ as keyword arguments for `Analyzer` methods."""
    return {"k": args.k, "alpha": args.alpha, "tau": args.tau}


def check_model_options(args: Namespace) -> "ModelSpec":
    """Validate the models and settings without importing torch, and return `--model`'s spec."""
    from dman.checkpoint.registry import read_model_config

    spec = read_model_config(args.model, **_get_classifier_options(args)).spec
    if "tau" in args:
        spec.resolve_settings(**get_settings(args))
    if getattr(args, "against", None):
        read_second_spec(args)
    return spec


def read_second_spec(args: Namespace) -> "ModelSpec":
    """Return the spec of the model that `--against` selects, without importing torch."""
    from dman.checkpoint.registry import read_model_config

    return read_model_config(args.against, **_get_classifier_options(args, "against_")).spec


def load_analyzer(args: Namespace) -> "Analyzer":
    """Load the model that `--model` and `--device` select."""
    check_model_options(args)
    return _load_model(args.model, args.device, _get_classifier_options(args))


def load_second_analyzer(args: Namespace) -> "Analyzer":
    """Load the model that `--against` and `--device` select."""
    return _load_model(args.against, args.device, _get_classifier_options(args, "against_"))


def _get_classifier_options(args: Namespace, prefix: str = "") -> dict[str, Any]:
    return {name: getattr(args, prefix + name, None) for name in ("kind", "label_names")}


def _load_model(model: str, device: str | None, classifier_options: dict[str, Any]) -> "Analyzer":
    """Load a model and, for a Hugging Face classifier, print the kind in use on stderr."""
    from dman.api import Analyzer
    from dman.render.style import replace_unprintable

    analyzer = Analyzer.load(model, device, **classifier_options)
    if analyzer.spec.kind:
        labels = ", ".join(analyzer.spec.labels.names)
        description = f"{model}: {analyzer.spec.kind_description}, with the labels {labels}."
        print(replace_unprintable(description), file=sys.stderr)
    return analyzer
