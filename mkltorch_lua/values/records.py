"""Python's forms of the Torch7 values that are not plain numbers, strings, tables or tensors."""

import reprlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(eq=False)
class Record:
    """A saved object, without its methods. `record.name` and `record["name"]` read its fields."""

    class_name: str
    fields: Any = field(default_factory=dict)
    version: float = 1
    header: Any = None
    """What a few classes, such as `nn.DataParallelTable`, save before their fields."""

    def __getattr__(self, name: str) -> Any:
        fields = vars(self).get("fields")
        if not isinstance(fields, dict) or name not in fields:
            raise AttributeError(f"the {vars(self).get('class_name')} has no field {name!r}")
        return fields[name]

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dataclass_fields__:
            super().__setattr__(name, value)
        else:
            self.fields[name] = value

    def __getitem__(self, key: object) -> Any:
        return self.fields[key]

    def __setitem__(self, key: object, value: object) -> None:
        self.fields[key] = value

    def __iter__(self) -> Any:
        return iter(self.fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(key for key in self.fields if isinstance(key, str))]

    def __repr__(self) -> str:
        if not isinstance(self.fields, dict):
            return f"<Record {self.class_name}: {len(self.fields)} elements>"
        return f"<Record {self.class_name}: {', '.join(map(reprlib.repr, self.fields))}>"


@dataclass(eq=False)
class SavedFunction:
    """A saved Lua function. It cannot be called, but it can be saved again."""

    bytecode: bytes = field(repr=False)
    upvalues: Any = field(default_factory=list, repr=False)


class Key:
    """Stands in a dict for a Lua key that Python cannot hash, such as a table or a tensor."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"Key({reprlib.repr(self.value)})"


class Storage(np.ndarray[Any, np.dtype[Any]]):
    """A vector that is a storage in Lua, not a tensor. Make one with `array.view(Storage)`."""
