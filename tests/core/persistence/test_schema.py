"""Pins the file format.

To accept a compatible change: python -m tests.core.persistence.test_schema
"""

import json
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from inspect import isabstract
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np
import pytest

from core.io.options import ReadOptions
from core.persistence.project_file import FORMAT_VERSION
from core.persistence.schema import SCHEMAS
from core.persistence.serializer import get_allowed_types, get_stored_fields, serialize_object
from core.preprocessing.dataset import Dataset

SNAPSHOT_PATH = Path(__file__).with_name("fixtures") / "schema.json"
TYPE_NAMES = {schema.cls: schema.type_name for schema in SCHEMAS}
DATACLASS_SCHEMAS = [schema for schema in SCHEMAS if is_dataclass(schema.cls)]


def describe_annotation(annotation):
    """Return `annotation` in serialized names, so that renaming a class does not change it."""
    if annotation in (Any, str, Ellipsis):
        return getattr(annotation, "__name__", "...")
    names = set()
    for allowed_type in get_allowed_types(annotation):
        origin = get_origin(allowed_type)
        if origin is np.ndarray:
            scalar_type = get_args(get_args(allowed_type)[1])[0]
            names.add(f"array of {(get_origin(scalar_type) or scalar_type).__name__}")
        elif origin:
            names.add(
                f"{origin.__name__}[{', '.join(map(describe_annotation, get_args(allowed_type)))}]"
            )
        elif allowed_type in TYPE_NAMES or not allowed_type.__module__.startswith(
            ("core.", "tests.")
        ):
            names.add(TYPE_NAMES.get(allowed_type, allowed_type.__name__))
    return " | ".join(sorted(names))


def describe_field(cls, attribute, annotation):
    """Return the field's type and default. A file without the field gets that default."""
    (field,) = (field for field in fields(cls) if field.name == attribute)
    default = field.default if field.default_factory is MISSING else field.default_factory()
    if default is MISSING:
        return describe_annotation(annotation)
    document = serialize_object(default, lambda array: {"shape": array.shape})
    text = document["type"] if is_dataclass(default) else json.dumps(document)
    return f"{describe_annotation(annotation)} = {text}"


def describe_schema():
    types = {}
    for schema in SCHEMAS:
        if issubclass(schema.cls, Enum):
            types[schema.type_name] = [member.value for member in schema.cls]
        else:
            stored_fields = get_stored_fields(schema.cls).items()
            types[schema.type_name] = {
                name: describe_field(schema.cls, *field) for name, field in stored_fields
            }
    return {"format": FORMAT_VERSION, "types": types}


def find_stored_classes(annotation):
    for allowed_type in get_allowed_types(annotation):
        if get_origin(allowed_type):
            arguments = (item for item in get_args(allowed_type) if item not in (Any, Ellipsis))
            yield from (cls for item in arguments for cls in find_stored_classes(item))
        elif allowed_type.__module__.startswith("core.") and not isabstract(allowed_type):
            yield allowed_type


def test_schema_matches_snapshot():
    assert describe_schema() == json.loads(SNAPSHOT_PATH.read_bytes())


def test_type_names_are_unique():
    assert len(set(TYPE_NAMES.values())) == len(SCHEMAS)


@pytest.mark.parametrize("schema", DATACLASS_SCHEMAS, ids=lambda schema: schema.type_name)
def test_every_field_is_declared_once(schema):
    expected = {field.name for field in fields(schema.cls) if field.init}
    assert set(schema.field_names) == expected - ({"x"} if schema.cls is Dataset else set())
    assert len(get_stored_fields(schema.cls)) == len(schema.field_names)


def test_every_reachable_class_is_declared():
    annotations = [
        annotation
        for schema in DATACLASS_SCHEMAS
        for _attribute, annotation in get_stored_fields(schema.cls).values()
    ]
    reachable = {cls for annotation in annotations for cls in find_stored_classes(annotation)}
    # Other tests define subclasses of stored base classes.
    core_classes = {cls for cls in reachable if cls.__module__.startswith("core.")}
    assert {cls for cls in core_classes if not cls.__subclasses__()} <= set(TYPE_NAMES)


def test_read_options_are_stored_under_their_attribute_names():
    stored_fields = get_stored_fields(ReadOptions)
    assert [attribute for attribute, _annotation in stored_fields.values()] == list(stored_fields)


if __name__ == "__main__":
    SNAPSHOT_PATH.write_text(json.dumps(describe_schema(), indent=1, sort_keys=True) + "\n")
