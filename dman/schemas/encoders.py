"""Pinned pretrained encoders."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

_HUB_NAME = re.compile(r"(\w+([-.]\w+)*/)?\w+([-.]\w+)*", re.ASCII)
_MAX_HUB_NAME_LENGTH = 96


def _validate_name(name: str) -> str:
    if os.path.isdir(name):  # noqa: PTH112 (`Path.is_dir` raises on a name that is too long)
        if not Path(name, "model.safetensors").is_file():
            raise ValueError("it is a directory with no model.safetensors")
    elif len(name) > _MAX_HUB_NAME_LENGTH or not _HUB_NAME.fullmatch(name):
        raise ValueError("it is neither a Hugging Face Hub ID nor a directory on this machine")
    return name


@dataclass(frozen=True)
class EncoderSpec:
    """An encoder, pinned by revision and by the checksum of its weights.

    Attributes:
        name: A Hugging Face Hub ID or a local directory.
        revision: The commit on the Hub.
        sha256: The checksum of `model.safetensors`.
    """

    name: Annotated[str, AfterValidator(_validate_name)]
    revision: Annotated[str, Field(pattern="^[0-9a-f]{40}$")]
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


ROBERTA = EncoderSpec(
    name="FacebookAI/roberta-base",
    revision="e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    sha256="5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
)
BERT = EncoderSpec(
    name="google-bert/bert-base-uncased",
    revision="86b5e0934494bd15c9632b12f734a8a67f723594",
    sha256="68d45e234eb4a928074dfd868cead0219ab85354cc53d20e772753c6bb9169d3",
)
