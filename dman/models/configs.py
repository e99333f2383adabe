"""One config class for each architecture. Nothing here imports torch.

The stored keys are also those of an experiment's `[config]` table. The ranges are checked when
a config is parsed, and the relations between fields whenever one is constructed.
"""

from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, Self

from pydantic import Field, NonNegativeInt

from dman.errors import InputError
from dman.schemas.encoders import EncoderSpec
from dman.schemas.labels import DEFAULT_LABELS, LabelSchema
from dman.schemas.model_spec import AspectType, ModelKind, ModelSpec
from dman.schemas.settings import Settings
from dman.serialization import StoredAs

MAX_STEPS = 32

_DEFAULT_SETTINGS = Settings(k=200, alpha=0.6, tau=(0.05, 0.05))


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """The fields that every architecture has."""

    ASPECT_TYPES: ClassVar[tuple[AspectType, ...]] = ("term",)
    HAS_EXTRACTION_HEAD: ClassVar[bool] = False
    USES_LEXICON: ClassVar[bool] = False
    SCORES: ClassVar[tuple[str, ...]] = ("attention",)

    architecture: str  # a key of `dman.models.registry.ARCHITECTURES`
    encoder: Annotated[EncoderSpec, StoredAs("base")]
    labels: LabelSchema = DEFAULT_LABELS
    lora_rank: Annotated[int, Field(ge=1, le=1_024)] = 32
    lora_scale: Annotated[float, Field(ge=0, le=1_000)] = 1.5
    pair_input: bool = True  # "[CLS] text [SEP] aspect [SEP]", so one encoder pass per aspect
    # The encoder's output is projected to this size, if its own differs.
    hidden_size: Annotated[int, Field(ge=1, le=1_024), StoredAs("width")] = 384
    extracts_aspects: Annotated[bool, StoredAs("finds_aspects")] = False
    temperature: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0  # fitted on validation data
    categories: tuple[str, ...] = ()  # each is "entity attribute"; none if aspects are terms
    # For each concept, such as "entity food": its words, and their distances in hops.
    lexicon: dict[str, dict[str, NonNegativeInt]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.categories and "category" not in self.ASPECT_TYPES:
            raise InputError(
                f"categories must be empty: {self.architecture} takes terms.",
                code="invalid_model_config",
                key="categories",
            )
        if self.extracts_aspects and not self.HAS_EXTRACTION_HEAD:
            raise InputError(
                f"finds_aspects must be false for {self.architecture}.",
                code="invalid_model_config",
                key="finds_aspects",
            )

    @property
    def spec(self) -> ModelSpec:
        """The architecture-independent description of the model."""
        return ModelSpec(
            self.labels, self.SCORES, self.categories, extracts_aspects=self.extracts_aspects
        )

    def with_step_count(self, step_count: int) -> Self:
        """Return a copy with another number of attribution steps.

        Raises:
            InputError: The architecture does not support `step_count`.
        """
        if step_count:
            raise InputError(
                f"{self.architecture} has no attribution steps, got {step_count}.",
                code="no_attribution_steps",
            )
        return self


@dataclass(frozen=True, kw_only=True)
class AttentionHeadConfig(ModelConfig):
    """The base of the architectures whose head has multi-head attention."""

    num_attention_heads: Annotated[int, Field(ge=1, le=1_024), StoredAs("heads")] = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hidden_size % self.num_attention_heads:
            raise InputError(
                f"heads ({self.num_attention_heads}) must divide width ({self.hidden_size}).",
                code="invalid_model_config",
                key="heads",
            )


@dataclass(frozen=True, kw_only=True)
class DmanConfig(AttentionHeadConfig):
    """DMAN. The defaults of fields that an older checkpoint lacks keep its behavior."""

    HAS_EXTRACTION_HEAD = True

    architecture: str = "dman"
    settings: Settings = _DEFAULT_SETTINGS  # one τ for each step
    intermediate_size: Annotated[int, Field(ge=1, le=4_096), StoredAs("ffn_width")] = 384
    # Positions relative to the aspect are clamped to this distance; 0 disables them.
    max_relative_position: Annotated[int, Field(ge=0, le=512), StoredAs("max_offset")] = 24
    residual: bool = True  # around every block but the last
    # Near 1, step 1's attribution is a copy of step 2's.
    residual_scale: Annotated[float, Field(ge=0, le=1)] = 1.0
    ig_nodes: Annotated[int, Field(ge=1, le=256)] = 4
    normalize_scores: Annotated[bool, StoredAs("normalise")] = True  # V_k sums to 1 before eq. 9
    # A constant factor of A^k, so that 1/τ starts at a trainable scale.
    adjacency_scale: Annotated[float, Field(ge=0, le=1_000), StoredAs("graph_gain")] = 0.05
    predicate_spans: bool = False  # spans cover predicates as well as noun chunks and entities
    implicit_aspects: bool = False  # a second tagger extracts opinions whose aspect is not named

    # Choices that the paper leaves open, and its ablations
    pool_sentence: bool = False  # F^c pools every word instead of the aspect's
    attribute_outputs: bool = False  # eq. 7 refers to each block's output instead of its input
    graph_at_aspect: bool = False  # H is pooled like F^c instead of summed over every word
    weighted_graph: bool = True  # if false, the GCN uses the unweighted tree
    syntax: bool = True  # if false, the graph is fully connected

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.step_count <= MAX_STEPS:
            raise InputError(
                f"settings.tau must have from 1 to {MAX_STEPS} values.",
                code="invalid_model_config",
                key="settings.tau",
            )
        self.spec.resolve_settings()

    @property
    def step_count(self) -> int:
        """The number of attention blocks, attribution steps and GCN layers."""
        return len(self.settings.tau)

    @property
    def spec(self) -> ModelSpec:
        """The architecture-independent description of the model."""
        step_scores = (f"step{number}" for number in range(1, self.step_count + 1))
        return replace(
            super().spec,
            scores=(*self.SCORES, *step_scores),
            default_settings=self.settings,
            max_k=self.hidden_size,
            extracts_implicit_aspects=self.extracts_aspects and self.implicit_aspects,
            uses_predicate_spans=self.predicate_spans,
        )

    def with_step_count(self, step_count: int) -> Self:
        """Return a copy with `step_count` steps, which all have the first step's τ."""
        tau = self.settings.tau[:1] * step_count
        return replace(self, settings=replace(self.settings, tau=tau))


@dataclass(frozen=True, kw_only=True)
class TbgcnConfig(AttentionHeadConfig):
    """TBGCN."""

    SCORES = ("attention", "aspect_attention", "tree_weight")

    architecture: str = "tbgcn"
    # Words within this tree distance of the aspect have weight 1. It is the paper's α.
    distance_threshold: Annotated[int, Field(ge=0, le=512), StoredAs("tree_reach")] = 3


@dataclass(frozen=True, kw_only=True)
class AcmagcnnConfig(AttentionHeadConfig):
    """ACMAGCNN."""

    ASPECT_TYPES = ("category",)
    HAS_EXTRACTION_HEAD = True
    USES_LEXICON = True
    SCORES = ("attention", "entity", "attribute")

    architecture: str = "acmagcnn"


@dataclass(frozen=True, kw_only=True)
class BertSpcConfig(ModelConfig):
    """BERT-SPC, on any encoder."""

    ASPECT_TYPES = ("term", "category")

    architecture: str = "spc"


@dataclass(frozen=True, kw_only=True)
class HuggingFaceConfig(ModelConfig):
    """A Hugging Face sequence classifier, which `encoder` names. It is never trained or stored."""

    ASPECT_TYPES = ("term", "none")

    architecture: str = "huggingface"
    lora_rank: int = 0
    kind: ModelKind
    is_kind_assumed: bool

    @property
    def spec(self) -> ModelSpec:
        """The architecture-independent description of the model."""
        return replace(
            super().spec,
            supports_fine_tuning=False,
            kind=self.kind,
            is_kind_assumed=self.is_kind_assumed,
        )
