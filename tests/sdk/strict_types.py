"""Checks JSON against the SDKs' request types, which are TypedDicts.

pydantic is not used: it checks an Iterable only when something iterates over it, and so takes the
first branch of a union of them, whatever the items are.
"""

import functools
import types
import typing
from collections import abc

import pydantic
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

SCALARS = {str: (str,), int: (int,), float: (int, float), bool: (bool,), type(None): (type(None),)}


@functools.cache
def fields_of(kind):
    """Maps each name on the wire to its type, and whether it is required."""
    fields = {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        required = name in kind.__required_keys__
        while (origin := typing.get_origin(hint)) in (Required, NotRequired, typing.Annotated):
            hint, *notes = typing.get_args(hint)
            required = required if origin is typing.Annotated else origin is Required
            name = next((note.alias for note in notes if getattr(note, "alias", None)), name)
        fields[name] = hint, required
    return fields


def object_problems(value, kind, path):
    if not isinstance(value, dict):
        return [f"{path}: not an object"]
    fields, found = fields_of(kind), []
    for name, member in value.items():
        if name in fields:
            found += problems(member, fields[name][0], f"{path}.{name}")
        else:
            found.append(f"{path}.{name}: unknown field of {kind.__name__}")
    missing = [name for name, (_, required) in fields.items() if required and name not in value]
    return found + [f"{path}.{name}: missing from {kind.__name__}" for name in missing]


def union_problems(value, branches, path):
    """Reports the problems of the closest branch: one with the right tag, then with the fewest."""

    def distance(found):
        wrong_shape = (f"{path}: ", f"{path}.type: ", f"{path}.role: ")
        return sum(problem.startswith(wrong_shape) for problem in found), len(found)

    return min((problems(value, branch, path) for branch in branches), key=distance)


def problems(value, kind, path="body"):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Annotated:
        return problems(value, arguments[0], path)
    if origin in (typing.Union, types.UnionType):
        return union_problems(value, arguments, path)
    if origin is typing.Literal:
        fits = any(type(value) is type(option) and value == option for option in arguments)
        return [] if fits else [f"{path}: {value!r} is not one of {arguments}"]
    if origin in (list, abc.Iterable, abc.Sequence):
        if not isinstance(value, list):
            return [f"{path}: not a list"]
        items = enumerate(value)
        return [p for i, item in items for p in problems(item, arguments[0], f"{path}[{i}]")]
    if origin in (dict, abc.Mapping):
        if not isinstance(value, dict):
            return [f"{path}: not an object"]
        items = value.items()
        return [p for key, item in items for p in problems(item, arguments[1], f"{path}.{key}")]
    if is_typeddict(kind):
        return object_problems(value, kind, path)
    if kind in (object, typing.Any):
        return []
    if kind in SCALARS:
        return [] if type(value) in SCALARS[kind] else [f"{path}: not of type {kind.__name__}"]
    # A request may also hold a response's object, or a file for the SDK to read. JSON is neither.
    if isinstance(origin or kind, type) and (
        issubclass(origin or kind, pydantic.BaseModel) or (origin or kind).__name__ in FILES
    ):
        return [f"{path}: not a Python object"]
    raise TypeError(f"{path}: this check does not know {kind!r}")


FILES = ("IO", "PathLike")
