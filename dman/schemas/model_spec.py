"""What a model takes, returns and supports, whatever its architecture."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Literal

from dman.errors import InputError
from dman.schemas.labels import LabelSchema
from dman.schemas.settings import NO_SETTINGS, TAU_RANGE, Settings

if TYPE_CHECKING:
    from dman.schemas.provenance import Provenance

AspectType = Literal["term", "category", "none"]
ModelKind = Literal["sentence-pair", "whole-text"]
"""The input of a Hugging Face classifier: a text and an aspect term, or a text alone."""

WHOLE_TEXT = ""
"""The one aspect of a whole-text model. Like a category, it is a string and has no offsets."""


@dataclass(frozen=True)
class ModelSpec:
    """The description that code outside `dman.models` consults instead of the model's class.

    Attributes:
        labels: The labels, in the order of the logits.
        scores: The name of each word score in an explanation.
        categories: The aspect categories, or none if aspects are terms.
        default_settings: K, α and τ. `NO_SETTINGS` if there are no attribution steps.
        max_k: The largest valid K.
        extracts_aspects: Whether the model tags terms or detects categories.
        extracts_implicit_aspects: Whether it also tags opinions whose aspect is not named.
        uses_predicate_spans: Whether its spans cover predicates as well as noun chunks.
        supports_input_gradients: Whether its logits are differentiable in the input embeddings.
        supports_encoder_attention: Whether it can return the encoder's attention weights.
        supports_masking: Whether its tokenizer has a mask token, which the deletion test, occlusion
            and input IG need. For a Hugging Face classifier, it is known only after loading.
        supports_fine_tuning: Whether `Analyzer.train` accepts it.
        kind: The input of a Hugging Face classifier. None for a checkpoint of this package.
        is_kind_assumed: Whether neither the user nor the model's config stated `kind`.
    """

    labels: LabelSchema
    scores: tuple[str, ...]
    categories: tuple[str, ...] = ()
    default_settings: Settings = NO_SETTINGS
    max_k: int = 0
    extracts_aspects: bool = False
    extracts_implicit_aspects: bool = False
    uses_predicate_spans: bool = False
    supports_input_gradients: bool = True
    supports_encoder_attention: bool = True
    supports_masking: bool = True
    supports_fine_tuning: bool = True
    kind: ModelKind | None = None
    is_kind_assumed: bool = False

    @property
    def is_whole_text(self) -> bool:
        """Whether the model classifies a text with no aspect."""
        return self.kind == "whole-text"

    @property
    def kind_description(self) -> str:
        """The display string of the kind in use, such as "whole-text classifier (assumed)"."""
        description = f"{self.kind or f'aspect-{self.aspect_type}'} classifier"
        return f"{description} (assumed)" if self.is_kind_assumed else description

    @property
    def aspect_type(self) -> AspectType:
        """Whether an aspect is a term of the text or a named category, or there is none."""
        return "category" if self.categories else "none" if self.is_whole_text else "term"

    @property
    def step_count(self) -> int:
        """The number of attribution steps. A model with none has no adjustable settings."""
        return len(self.default_settings.tau)

    def resolve_settings(
        self,
        k: int | None = None,
        alpha: float | None = None,
        tau: float | Sequence[float] | None = None,
    ) -> Settings:
        """Return the default settings, overridden by the values that are not None.

        Args:
            k: The number of dimensions that Top-K keeps, from 1 to `max_k`.
            alpha: The weight of word scores against span scores, from 0 to 1.
            tau: The temperature of every step, or one for each step.

        Raises:
            InputError: A value is out of range, or the model has no attribution steps.
        """
        defaults, step_count = self.default_settings, self.step_count
        if not step_count:
            if (k, alpha, tau) != (None, None, None):
                raise InputError(
                    "This model has no attribution steps, so it has no K, α or τ. Leave them out.",
                    code="no_attribution_steps",
                )
            return defaults
        k = defaults.k if k is None else k
        alpha = defaults.alpha if alpha is None else alpha
        tau = defaults.tau if tau is None else tau
        taus = tuple(tau) if isinstance(tau, Sequence) else (tau,)
        if not isinstance(k, Integral) or not 1 <= k <= self.max_k:
            raise InputError(
                f"k must be a whole number from 1 to {self.max_k}, not {k}.",
                code="invalid_setting",
                setting="k",
                value=k,
            )
        if not 0 <= alpha <= 1:
            raise InputError(
                f"alpha must be from 0 to 1, not {alpha}.",
                code="invalid_setting",
                setting="alpha",
                value=alpha,
            )
        if len(taus) not in (1, step_count):
            raise InputError(
                f"Give one tau, or one for each of the {step_count} steps.",
                code="invalid_setting",
                setting="tau",
                value=taus,
            )
        low, high = TAU_RANGE
        for value in taus:
            if not low <= value <= high:
                raise InputError(
                    f"tau must be above 0 (from {low:g} to {high:g}), not {value}.",
                    code="invalid_setting",
                    setting="tau",
                    value=value,
                )
        return Settings(int(k), float(alpha), tuple(map(float, taus)) * (step_count // len(taus)))


def check_comparable(first: "ModelSpec | Provenance", second: "ModelSpec | Provenance") -> None:
    """Check that `second` can score the rows of `first`, with labels that can be compared.

    A whole-text model can be the second: each aspect then gets the label of its text.

    Raises:
        InputError: The aspect types differ, or the models share fewer than two labels.
    """
    if first.aspect_type == "none" != second.aspect_type:
        raise InputError(
            "The first model is a whole-text classifier, so it gives the second no aspects to "
            "score. Swap the two models.",
            code="aspect_type_mismatch",
        )
    if second.aspect_type not in (first.aspect_type, "none"):
        raise InputError(
            "One model takes categories and the other terms, so they cannot score the same rows. "
            "Choose two models with the same aspect type, or compare them on one review.",
            code="aspect_type_mismatch",
        )
    if not first.labels.is_comparable(second.labels):
        raise InputError(
            f"One model's labels are {', '.join(first.labels.names)}, and the other's are "
            f"{', '.join(second.labels.names)}. Rename them so that at least two match.",
            code="label_mismatch",
        )
