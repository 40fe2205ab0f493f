"""Converts frozen dataclasses to JSON and back, under the names that `schema` declares.

A file can only select among the declared classes that a field's annotation allows, so opening one
imports and executes nothing.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa

from core.io.options import ReadOptionsOverride
from core.io.table import ColumnType, Table
from core.persistence.archive import ArrayPayload, CorruptFileError, require_valid
from core.persistence.schema import SCHEMAS
from core.preprocessing.dataset import Dataset
from core.preprocessing.features import build_feature_matrix
from core.preprocessing.recipe import ExclusionReason, RecipeEdit

_SCHEMA_BY_CLASS = {schema.cls: schema for schema in SCHEMAS}
_SCHEMA_BY_NAME = {schema.type_name: schema for schema in SCHEMAS}
_ANY_TYPES: tuple[Any, ...] = (
    *(NoneType, bool, int, float, str),
    *(tuple[Any, ...], Mapping[Any, Any], ReadOptionsOverride, RecipeEdit),
)
"""The types that a field annotated `Any` may hold."""
_STRING_ENUMS = (ColumnType, ExclusionReason)
"""The enumerations that a field annotated `str` may hold."""


def serialize_object(
    root: object,
    store_payload: Callable[[ArrayPayload], Mapping[str, Any]],
    is_private: bool = False,
) -> Any:
    """Return `root` as JSON values, with each array replaced by the result of `store_payload`.

    An object that occurs twice is written once, and is `{"same": id}` afterwards. Directory names
    can identify people, so a table's path is reduced to its file name unless `is_private`.
    """
    object_ids: dict[int, int] = {}

    def serialize_value(value: Any) -> Any:
        if isinstance(value, Enum):
            return {"type": _SCHEMA_BY_CLASS[type(value)].type_name, "value": value.value}
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"number": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray | pa.Array | pa.ChunkedArray):
            return store_payload(value)
        if isinstance(value, Mapping):
            keys, values = serialize_value(tuple(value)), serialize_value(tuple(value.values()))
            return {"keys": keys, "values": values}
        if isinstance(value, Sequence | Set):
            is_primitive = set(map(type, value)) <= {str, int}
            return list(value) if is_primitive else [serialize_value(item) for item in value]
        if id(value) in object_ids:
            return {"same": object_ids[id(value)]}
        schema = _SCHEMA_BY_CLASS[type(value)]
        object_id = object_ids[id(value)] = len(object_ids)
        if isinstance(value, Table) and value.path and not is_private:
            value = replace(value, path=Path(value.path).name)
        fields = {
            field_name: serialize_value(getattr(value, attribute))
            for attribute, field_name in schema.field_names.items()
        }
        return {"type": schema.type_name, "id": object_id, "fields": fields}

    return serialize_value(root)


class Deserializer:
    """Builds the objects of one document, and rejects values that their annotations exclude."""

    def __init__(
        self,
        load_payload: Callable[[Mapping[str, Any]], ArrayPayload],
        computes_features: bool = True,
        directory: Path = Path(),
    ) -> None:
        """A table's relative path is resolved in `directory`.

        Without `computes_features`, `Dataset.x` is left empty, which suffices for validation.
        """
        self._load_payload, self._computes_features = load_payload, computes_features
        self._directory = directory
        self._objects_by_id: dict[int, object] = {}

    def build_value(self, data: Any, annotation: Any) -> Any:
        """Return the value that the JSON `data` describes, as the type `annotation`."""
        allowed_types = get_allowed_types(annotation)
        if isinstance(data, list):
            return self._build_sequence(data, allowed_types)
        if not isinstance(data, dict):
            return _validate_primitive(data, allowed_types)
        if "number" in data:
            return _validate_primitive(float(data["number"]), allowed_types)
        if "keys" in data:
            key_type, value_type = get_args(_find_generic_type(allowed_types, Mapping, dict))
            keys = self._build_items(data["keys"], key_type)
            return dict(zip(keys, self._build_items(data["values"], value_type), strict=True))
        if "member" in data:
            return _validate_payload(self._load_payload(data), allowed_types)
        if "same" in data:
            value = self._objects_by_id[data["same"]]
            require_valid(
                type(value) in allowed_types, f"object {data['same']} is not {annotation}"
            )
            return value
        schema = _SCHEMA_BY_NAME.get(data["type"])
        cls = schema.cls if schema and schema.cls in allowed_types else None
        if "value" in data:
            if cls and issubclass(cls, Enum):
                return cls(data["value"])
            return _validate_primitive(data["value"], allowed_types)
        if cls is None or issubclass(cls, Enum):
            raise CorruptFileError(f"type={data['type']!r} is not allowed for {annotation}")
        self._objects_by_id[data["id"]] = value = self._build_object(data["fields"], cls)
        return value

    def _build_object(self, fields: Mapping[str, Any], cls: type) -> object:
        stored_fields, arguments = get_stored_fields(cls), {}
        # A field that the file lacks takes its default, so a new field needs no new format.
        for field_name, data in fields.items():
            attribute, annotation = stored_fields[field_name]
            arguments[attribute] = self.build_value(data, annotation)
        if cls is Dataset:
            dataset = Dataset(**arguments, x=np.empty((0, 0)))
            return _add_feature_matrix(dataset) if self._computes_features else dataset
        value = cls(**arguments)
        if isinstance(value, Table) and value.path:
            return replace(value, path=str(self._directory / value.path))
        return value

    def _build_sequence(self, data: list[Any], allowed_types: tuple[Any, ...]) -> object:
        sequence_type = _find_generic_type(allowed_types, tuple, Sequence, list, frozenset)
        origin, item_types = get_origin(sequence_type), get_args(sequence_type)
        if origin is tuple and item_types[-1] is not Ellipsis:
            return tuple(self.build_value(*pair) for pair in zip(data, item_types, strict=True))
        return (tuple if origin is Sequence else origin)(self._build_items(data, item_types[0]))

    def _build_items(self, data: list[Any], annotation: Any) -> list[Any]:
        require_valid(isinstance(data, list), f"expected a list, got {type(data).__name__}")
        if set(map(type, data)) <= set(get_allowed_types(annotation)):
            return data
        return [self.build_value(item, annotation) for item in data]


@cache
def get_stored_fields(cls: type) -> dict[str, tuple[str, Any]]:
    """Return the attribute and the annotation of each field of `cls`, by serialized name."""
    annotations = get_type_hints(cls)
    field_names = _SCHEMA_BY_CLASS[cls].field_names
    return {name: (attribute, annotations[attribute]) for attribute, name in field_names.items()}


@cache
def get_allowed_types(annotation: Any) -> tuple[Any, ...]:
    """Return the types that `annotation` allows, with unions and our subclasses expanded."""
    if annotation is str:
        return (str, *_STRING_ENUMS)
    if annotation is Any or get_origin(annotation) in (Union, UnionType):
        members = _ANY_TYPES if annotation is Any else get_args(annotation)
        return tuple(allowed for member in members for allowed in get_allowed_types(member))
    if alias := getattr(get_origin(annotation), "__value__", None):
        # NumPy's NDArray is an alias with a parameter.
        return (alias[get_args(annotation)],)
    return tuple(_iterate_subclasses(annotation))


def _iterate_subclasses(cls: Any) -> Iterator[Any]:
    yield cls
    if getattr(cls, "__module__", "").startswith("core.") and isinstance(cls, type):
        subclasses: list[type] = cls.__subclasses__()
        for subclass in subclasses:
            yield from _iterate_subclasses(subclass)


def _add_feature_matrix(dataset: Dataset) -> Dataset:
    """Return `dataset` with `x` rebuilt from its stored values and features, without parsing."""
    x = build_feature_matrix(dataset.features, dataset.table)
    row_indices = dataset.table_row_indices
    is_complete = np.array_equal(row_indices, np.arange(len(x)))
    return replace(dataset, x=x if is_complete else x[row_indices])


def _validate_primitive(data: object, allowed_types: tuple[Any, ...]) -> object:
    if type(data) in allowed_types or (type(data) is int and float in allowed_types):
        return data
    # A spin box returns 5.0 for 5.
    if type(data) is float and int in allowed_types and data.is_integer():
        return int(data)
    raise CorruptFileError(f"expected one of {allowed_types}, got {type(data).__name__}")


def _find_generic_type(allowed_types: tuple[Any, ...], *origins: Any) -> Any:
    matches = [allowed for allowed in allowed_types if get_origin(allowed) in origins]
    require_valid(matches, f"expected one of {allowed_types}, got {origins[0].__name__}")
    return matches[0]


def _validate_payload(payload: ArrayPayload, allowed_types: tuple[Any, ...]) -> ArrayPayload:
    if not isinstance(payload, np.ndarray):
        require_valid(
            pa.ChunkedArray in allowed_types, f"expected one of {allowed_types}, got cells"
        )
    elif np.ndarray not in allowed_types:
        array_types = (allowed for allowed in allowed_types if get_origin(allowed) is np.ndarray)
        scalar_types = [get_args(get_args(array_type)[1])[0] for array_type in array_types]
        is_allowed = any(
            scalar is Any or np.issubdtype(payload.dtype, get_origin(scalar) or scalar)
            for scalar in scalar_types
        )
        require_valid(is_allowed, f"expected one of {allowed_types}, got dtype={payload.dtype}")
    return payload
