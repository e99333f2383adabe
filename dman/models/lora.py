"""Low-rank adaptation (Hu et al., 2022), the only change that a checkpoint makes to its encoder.

peft computes the same, but importing it and injecting its layers adds about a second to start-up.
`down` and `up` are its `lora_A` and `lora_B`, and `scale` is its `lora_alpha / r`.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LoraLinear(nn.Module):
    """A frozen linear layer plus the trainable update `scale · up @ down`."""

    def __init__(self, base_layer: nn.Linear, rank: int, scale: float) -> None:
        """Wrap `base_layer`. The update starts at zero."""
        super().__init__()
        self.base_layer, self.scale = base_layer, scale
        bound = base_layer.in_features**-0.5
        self.down = nn.Parameter(torch.empty(rank, base_layer.in_features).uniform_(-bound, bound))
        self.up = nn.Parameter(torch.zeros(base_layer.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        """Apply the layer. The update is stored in float32 and applied in the dtype of `x`."""
        rows = x.flatten(0, -2)
        projected = F.linear(rows, self.down.to(x.dtype))
        output = self.base_layer(rows).addmm_(projected, self.up.to(x.dtype).T, alpha=self.scale)
        return output.unflatten(0, x.shape[:-1])


def inject_adapters(network: nn.Module, rank: int, scale: float) -> None:
    """Freeze `network`, and wrap each of its linear layers in a `LoraLinear`."""
    network.requires_grad_(False)
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            network.set_submodule(name, LoraLinear(module, rank, scale))


@torch.no_grad()
def merge_adapters(network: nn.Module) -> None:
    """Add each update to its layer's weight, so that it costs nothing at inference."""
    for name, module in list(network.named_modules()):
        if isinstance(module, LoraLinear):
            module.base_layer.weight.addmm_(module.up, module.down, alpha=module.scale)
            network.set_submodule(name, module.base_layer)


def is_adapter_parameter(name: str) -> bool:
    """Return whether a parameter's qualified name is that of a LoRA matrix."""
    return name.endswith((".down", ".up"))
