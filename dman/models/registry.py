"""The architectures by name, and the parsing of a stored model config."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from dman.errors import InputError
from dman.models.configs import ModelConfig
from dman.serialization import from_json_object

if TYPE_CHECKING:
    from dman.models.base import AspectClassifier


class Architecture(NamedTuple):
    """Import paths, resolved on use so that reading a config does not import torch."""

    config_class: str
    model_class: str


ARCHITECTURES = {
    "dman": Architecture("dman.models.configs:DmanConfig", "dman.models.dman.model:DMAN"),
    "tbgcn": Architecture("dman.models.configs:TbgcnConfig", "dman.models.tbgcn:TBGCN"),
    "acmagcnn": Architecture("dman.models.configs:AcmagcnnConfig", "dman.models.acmagcnn:ACMAGCNN"),
    "spc": Architecture("dman.models.configs:BertSpcConfig", "dman.models.bert_spc:BertSpc"),
}

# The flat layout of formats 1 and 2 gives every architecture the keys of all the others.
_FLAT_DMAN_KEYS = frozenset(
    "settings ffn_width max_offset residual residual_scale ig_nodes normalise graph_gain "  # noqa: SIM905
    "predicate_spans implicit_aspects pool_sentence attribute_outputs graph_at_aspect "
    "weighted_graph syntax".split()
)
_UNUSED_FLAT_KEYS = {
    "dman": {"tree_reach"},
    "tbgcn": _FLAT_DMAN_KEYS,
    "acmagcnn": _FLAT_DMAN_KEYS | {"tree_reach"},
    "spc": _FLAT_DMAN_KEYS | {"tree_reach", "heads"},
}
_UNUSED_ENCODER_KEYS = ("cls", "sep", "mask")  # the tokenizer defines its special tokens


def get_model_class(config: ModelConfig) -> "type[AspectClassifier]":
    """Import and return the class that implements `config`."""
    return resolve_name(ARCHITECTURES[config.architecture].model_class)


def parse_model_config(fields: Any) -> ModelConfig:
    """Validate the `model` object of a checkpoint of any format.

    Args:
        fields: The JSON object, with stored keys. Format 1 has no `architecture`: it is DMAN.

    Returns:
        An instance of the architecture's config class.

    Raises:
        InputError: `fields` is not an object, or its architecture is not registered.
        pydantic.ValidationError: A key is unknown, or a value is invalid.
    """
    if not isinstance(fields, dict):
        raise InputError("the model config must be an object", code="invalid_model_config")
    architecture = fields.get("architecture", "dman")
    if not isinstance(architecture, str) or architecture not in ARCHITECTURES:
        raise InputError(
            f"architecture must be one of {', '.join(ARCHITECTURES)}", code="invalid_model_config"
        )
    unused_keys = _UNUSED_FLAT_KEYS.get(architecture, ())
    fields = {key: value for key, value in fields.items() if key not in unused_keys}
    if isinstance(encoder := fields.get("base"), dict):
        fields["base"] = {key: encoder[key] for key in encoder if key not in _UNUSED_ENCODER_KEYS}
    return from_json_object(resolve_name(ARCHITECTURES[architecture].config_class), fields)
