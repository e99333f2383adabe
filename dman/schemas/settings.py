"""The attribution settings that a call may change."""

from dataclasses import dataclass

TAU_RANGE = (1e-6, 1e6)  # outside it, the GCN's sums overflow or underflow


@dataclass(frozen=True)
class Settings:
    """K (eq. 6), α and one τ for each step (eq. 9). They are applied after the gradients."""

    k: int
    alpha: float
    tau: tuple[float, ...]


NO_SETTINGS = Settings(k=0, alpha=0.0, tau=())
"""The settings of a model that has no attribution steps."""
