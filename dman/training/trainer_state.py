"""A run's progress on disk, so that an interrupted run resumes to the same result."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from dman.atomic_io import atomic_write
from dman.devices import guard_device_calls
from dman.errors import InputError


@dataclass
class TrainerState:
    """The next batch to train on. Epochs are numbered consecutively across stages."""

    epoch: int = 0
    batch: int = 0
    loss: float = 0.0  # summed over this epoch's batches
    history: list[dict[str, Any]] = field(default_factory=list)


@guard_device_calls()
def save_state(
    path: Path, state: TrainerState, parameters: dict[str, Tensor], optimizer: torch.optim.Optimizer
) -> None:
    """Write the progress, the parameters and the optimizer's moments atomically."""
    tensors = {f"{name}/value": parameter.detach() for name, parameter in parameters.items()}
    for name, parameter in parameters.items():
        tensors |= {f"{name}/{k}": value for k, value in optimizer.state.get(parameter, {}).items()}
    with atomic_write(path, is_private=True) as file:
        file.write(save(tensors, metadata={"progress": json.dumps(asdict(state))}))


@guard_device_calls()
def load_state(
    path: Path, parameters: dict[str, Tensor], optimizer: torch.optim.Optimizer
) -> TrainerState:
    """Restore the parameters and the optimizer's moments, if there is a saved state.

    Raises:
        InputError: The file is corrupt.
    """
    if not path.exists():
        return TrainerState()
    hint = f"Delete {path.parent} to start again, or choose another output directory."
    try:
        with safe_open(path, "pt") as file, torch.no_grad():
            state = TrainerState(**json.loads(file.metadata()["progress"]))
            for key in file.keys():  # noqa: SIM118 (it is not a dict)
                name, _, part = key.partition("/")
                if part == "value":
                    parameters[name].copy_(file.get_tensor(key))
                else:
                    value = file.get_tensor(key).to(parameters[name].device, copy=True)
                    optimizer.state[parameters[name]][part] = value
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged. {hint}", code="corrupt_training_state", path=path
        ) from error
    return state
