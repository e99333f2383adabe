"""The identity of the model that produced a result."""

from dataclasses import dataclass
from typing import Annotated

from dman.schemas.labels import DEFAULT_LABELS, LabelSchema
from dman.schemas.model_spec import AspectType, ModelKind
from dman.serialization import StoredAs


@dataclass(frozen=True)
class Provenance:
    """The checkpoint and the release that produced a result.

    Attributes:
        model: Name of the checkpoint.
        weights_checksum: Prefix of the SHA-256 digest of its weights.
        version: Version of DMAN.
        attribution_supervised: Whether its attributions were trained toward opinion words.
        uses_categories: Whether its aspects are categories rather than terms.
        occlusion_supervised: If `attribution_supervised`, whether step 1 was trained toward
            occlusion scores.
        labels: The model's labels. Files that omit them have the default three.
        kind: The input of a Hugging Face classifier. None for a checkpoint of this package.
    """

    model: str
    weights_checksum: Annotated[str, StoredAs("weights")]
    version: str
    attribution_supervised: Annotated[bool, StoredAs("guided")]
    uses_categories: Annotated[bool, StoredAs("categories")] = False
    occlusion_supervised: Annotated[bool, StoredAs("occlusion_guided")] = False
    labels: LabelSchema = DEFAULT_LABELS
    kind: ModelKind | None = None

    @property
    def is_whole_text(self) -> bool:
        """Whether the model classifies a text with no aspect."""
        return self.kind == "whole-text"

    @property
    def aspect_type(self) -> AspectType:
        """The model's `ModelSpec.aspect_type`."""
        return "category" if self.uses_categories else "none" if self.is_whole_text else "term"

    @property
    def unit(self) -> str:
        """The noun for what the model scores: "aspect" or "text"."""
        return "text" if self.is_whole_text else "aspect"
