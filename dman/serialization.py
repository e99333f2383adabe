"""Versioned JSON serialization of dataclasses, for every file that users store.

Pydantic is imported on first use, so that declaring a `StoredAs` field costs no startup time.
"""

import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_type_hints

from dman.errors import DmanError, InputError

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import SchemaSerializer, SchemaValidator

T = TypeVar("T")


@dataclass(frozen=True)
class StoredAs:
    """The JSON key of a dataclass field: `new_name: Annotated[int, StoredAs("old_key")]`.

    Only this module applies it. `dataclasses.asdict` and Pydantic's `TypeAdapter` ignore it.
    """

    key: str


@dataclass(frozen=True)
class FileFormat:
    """A file format, and the newest version of it that this release reads and writes."""

    kind: str
    version: int
    tagged: bool = True  # the file has a "kind" key
    error: type[DmanError] = InputError
    hint: str = ""

    def serialize(self, value: Any) -> dict[str, Any]:
        """Return a dataclass as the object for `json.dumps`, with "kind" and "format" keys."""
        return {"kind": self.kind, "format": self.version, **_serialize_dataclass(value)}

    def load(self, value_type: type[T], content: bytes, name: str) -> T:
        """Parse and validate a stored file.

        Args:
            value_type: The dataclass that was stored.
            content: The file's JSON.
            name: The file's name in error messages.

        Returns:
            An instance of `value_type`.

        Raises:
            DmanError: As `self.error`, if the file has another kind, a later version, an unknown
                key or an invalid value.
        """
        from pydantic import ValidationError

        hint = self.hint or f"Open a file that DMAN saved as a {self.kind}."

        def build_error(cause: str) -> DmanError:
            return self.error(
                f"{name} is damaged ({cause}). {hint}", code="corrupt_file", file=name
            )

        try:
            mapping = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise build_error("it is cut off or is not JSON") from error
        if not isinstance(mapping, dict) or (self.tagged and mapping.get("kind") != self.kind):
            raise self.error(
                f"{name} holds something else. {hint}", code="wrong_file_kind", file=name
            )
        version = mapping.get("format")
        if not isinstance(version, int) or version < 1:
            raise build_error("it states no format")
        if version > self.version:
            raise self.error(
                f"{name} has format {version}, from a later DMAN. Upgrade DMAN.",
                code="unsupported_format_version",
                file=name,
                version=version,
            )
        header_keys = {"kind", "format"} if self.tagged else {"format"}
        for key in header_keys.difference(_get_stored_keys(value_type).values()):
            del mapping[key]
        try:
            return from_json_object(value_type, mapping)
        except ValidationError as error:
            raise build_error(format_validation_error(error)) from error


def to_json_object(value: Any) -> dict[str, Any]:
    """Convert a dataclass to a dict, recursively, using the keys that `StoredAs` declares.

    Args:
        value: A dataclass instance.

    Returns:
        Its fields by stored key. Tuples, including named tuples, become lists.
    """
    return _convert_tuples_to_lists(_serialize_dataclass(value))


def from_json_object(value_type: type[T], mapping: Mapping[str, Any]) -> T:
    """Validate a mapping of stored keys and build a dataclass from it.

    Args:
        value_type: The dataclass.
        mapping: Its fields by stored key. A field that has a default may be omitted.

    Returns:
        An instance of `value_type`.

    Raises:
        pydantic.ValidationError: A key is unknown or missing at any depth, or a value has the
            wrong type or is not finite. `format_validation_error` formats the error.
    """
    validator, _ = _build_codec(cast(Hashable, value_type))
    return validator.validate_python(dict(mapping), extra="forbid")


def format_validation_error(error: "ValidationError") -> str:
    """Return the dotted key path and the cause of the first validation error."""
    details = error.errors()[0]
    is_unknown_key = details["type"] == "unexpected_keyword_argument"
    cause = "is an unknown key" if is_unknown_key else details["msg"]
    return f"{'.'.join(map(str, details['loc']))} {cause}".strip()


def _serialize_dataclass(value: Any) -> dict[str, Any]:
    value_type: Any = type(value)
    _, serializer = _build_codec(value_type)
    return serializer.to_python(value, by_alias=True)


@cache
def _build_codec(value_type: Any) -> tuple["SchemaValidator", "SchemaSerializer"]:
    from pydantic import ConfigDict, TypeAdapter
    from pydantic_core import SchemaSerializer, SchemaValidator

    # TypeAdapter rejects a config for a dataclass, but one inside a union inherits the union's.
    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    schema = TypeAdapter(value_type | None, config=config).core_schema
    _set_aliases(schema)
    return SchemaValidator(schema), SchemaSerializer(schema)


def _set_aliases(schema: Any) -> None:
    """Set the aliases of every dataclass field in a Pydantic core schema, in place."""
    if isinstance(schema, dict):
        if schema.get("type") == "dataclass":
            stored_keys = _get_stored_keys(schema["cls"])
            for field in schema["schema"]["fields"]:
                key = stored_keys[field["name"]]
                field["validation_alias"] = field["serialization_alias"] = key
        _set_aliases([*schema.values()])
    elif isinstance(schema, list | tuple):
        for child in schema:
            _set_aliases(child)


def _get_stored_keys(value_type: Any) -> dict[str, str]:
    """Return the stored key of each field of a dataclass, by field name."""
    hints = get_type_hints(value_type, include_extras=True)
    stored_keys = {field.name: field.name for field in fields(value_type)}
    for name in stored_keys:
        for annotation in getattr(hints[name], "__metadata__", ()):
            if isinstance(annotation, StoredAs):
                stored_keys[name] = annotation.key
    return stored_keys


def _convert_tuples_to_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _convert_tuples_to_lists(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_convert_tuples_to_lists, value)]
    return value
