"""Reading YAML and JSON files, and checking them against a model."""

import json
import re
from collections.abc import Hashable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from selective_replay.errors import InputError, unknown
from selective_replay.persistence.storage import Damaged, check_format

MAX_BYTES = 64 * 1024
MAX_DEPTH = 20
MAX_ALIASED = 64 * 1024
"""The characters and items that a document's aliases may stand for, in all."""
TYPING_FAULTS = {
    r"[^#'\"]*\t": "has a tab: use spaces",
    r" *(-|[\w.]+:)?\xa0": "has a no-break space, as text from a web page may: use plain spaces",
    r" *```": "is a Markdown fence: remove it",
}


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _whole_number(value: Any) -> Any:
    """Let `1e6` stand for an integer."""
    if isinstance(value, str):
        try:
            number = Decimal(value)
        except InvalidOperation:
            raise ValueError("should be a whole number") from None
        if not number.is_finite() or abs(number.adjusted()) > 18:
            raise ValueError("should be a whole number of at most 19 digits")
        return number
    return _number(value)


Integer = Annotated[int, BeforeValidator(_whole_number)]
Real = Annotated[float, BeforeValidator(_number)]
ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
ONE_OR_MANY = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
OR_NONE = BeforeValidator(lambda values: () if values == "" else values)
AUTO = "auto"
OR_AUTO = BeforeValidator(lambda value: None if str(value).strip().lower() == AUTO else value)


class Section(BaseModel):
    """A group of documented values that cannot change once checked."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
    retired: ClassVar[tuple[str, ...]] = ()
    """The dotted names of settings that no longer exist. Users' files may still have them."""


M = TypeVar("M", bound=BaseModel)
S = TypeVar("S", bound=Section)


class _TextLoader(yaml.BaseLoader):
    """Leaves scalars as text for the model to type: YAML itself reads 010 as 8, 1e-3 as text."""

    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self._depth = self._aliased = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested deeper than the limit of {MAX_DEPTH}")
        node = super().compose_node(parent, index)
        self._depth -= 1
        pending = [node] if is_alias else []
        while pending:
            value = pending.pop().value
            self._aliased += 1 + len(value)
            if self._aliased > MAX_ALIASED:
                raise yaml.YAMLError(f"its aliases pass the limit of {MAX_ALIASED // 1024} KiB")
            for item in () if isinstance(value, str) else value:
                pending += item if isinstance(item, tuple) else [item]
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            keys = [key.value for key, _ in node.value]
            raise yaml.YAMLError(f"'{max(keys, key=keys.count)}' is given twice")
        return mapping


def parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{origin} is not valid YAML: {_fault_of(error)}") from None


def _fault_of(error: Exception) -> str:
    """Name the line, and any character in it that the user cannot see."""
    if not (isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark)):
        return " ".join(str(error).split())
    lines = (mark.buffer or "").strip("\ufeff\0").splitlines()[: mark.line + 1]
    for number, line in enumerate(lines, 1):
        for pattern, cause in TYPING_FAULTS.items():
            if re.match(pattern, line):
                return f"line {number} {cause}"
    shown = f", {lines[-1].strip()[:60]!r}" if lines else ""
    return f"at line {len(lines)}{shown}: {', '.join(filter(None, (error.context, error.problem)))}"


def read_mapping(path: Path, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    """Return the `key: value` pairs of a YAML file."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 1024} KiB")
    document = parse_yaml(data, str(path)) or {}
    if not isinstance(document, dict):
        raise InputError(f"{path} should hold lines of the form 'key: value'")
    return document


def read_json(path: Path, model: type[M], known_format: int) -> M:
    """Return the model of a JSON file that we wrote."""
    try:
        values = json.loads(path.read_bytes())
        check_format(values["format"], known_format, path)
        return model.model_validate(values)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError) as error:
        raise Damaged(path, " ".join(str(error).split())) from None


@cache
def dotted_fields(model: type[BaseModel], prefix: str = "") -> dict[str, FieldInfo]:
    """Return every leaf of a model under its dotted name."""
    fields: dict[str, FieldInfo] = {}
    for name, field in model.model_fields.items():
        if isinstance(field.default, Section):
            fields |= dotted_fields(type(field.default), f"{prefix}{name}.")
        else:
            fields[prefix + name] = field
    return fields


def flatten(model: type[Section], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return nested or dotted `values` under the model's dotted names, refusing all others."""
    known = dotted_fields(model)

    def leaves(mapping: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in mapping.items():
            name = prefix + key.strip().lower()
            members = [each for each in known if each.startswith(f"{name}.")]
            if name in known or name in model.retired:
                yield name, value
            elif not members:
                first_member = f".{next(iter(value))}" if isinstance(value, dict) and value else ""
                raise unknown("key", name + first_member, known)
            elif isinstance(value, dict):
                yield from leaves(value, f"{name}.")
            elif value != "":
                raise InputError(f"'{name}' is a group: set one of {', '.join(members)}")

    flat: dict[str, Any] = {}
    for name, value in leaves(values, ""):
        if name in flat:
            raise InputError(f"'{name}' is given twice")
        flat[name] = value
    return flat


def validate(model: type[S], values: Mapping[str, Any]) -> S:
    """Return the model of nested or dotted `values`, or raise one error for the first fault."""
    nested: dict[str, Any] = {}
    for name, value in flatten(model, values).items():
        if name in model.retired:
            continue
        *groups, leaf = name.split(".")
        section = nested
        for group in groups:
            section = section.setdefault(group, {})
        section[leaf] = value
    try:
        return model.model_validate(nested)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(part for part in fault["loc"] if isinstance(part, str))
        reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if fault["type"] == "missing":
            raise InputError(f"'{name}' is missing") from None
        if name not in dotted_fields(model):
            raise InputError(reason) from None
        given = fault["input"]
        shown = "" if isinstance(given, list | dict) else f"={str(given)[:80]}"
        raise InputError(f"{name}{shown}: {reason}") from None
