"""A Lua layer that can be recorded, in any mode and at any size."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mkltorch_lua.export import samples
from mkltorch_lua.export.calls import Call, each, leaves
from mkltorch_lua.export.recorded import listing, passes
from mkltorch_lua.export.recorded.listing import Listing
from mkltorch_lua.export.recorded.machine import Machine
from mkltorch_lua.export.recorded.nodes import Node, Unsupported
from mkltorch_lua.export.recorded.passes import Child, Pass
from mkltorch_lua.host.errors import LuaError

# An axis is a position among the input's tensors, and a dimension of that tensor.
Axis = tuple[int, int]
Sizes = dict[Axis, int]

RESERVED = ("x", "xs", "result", "batch", "channels", "length", "features", "height", "width")


class Entangled(Exception):
    """A child cannot stay a module, because the layer reaches into it."""


class Refused(Exception):
    """The layer cannot be recorded, or not at this size."""


@dataclass
class Layer:
    call: Call
    given: Any
    # The children that stay modules, with their calls.
    kept: dict[str, list[Call]] = field(default_factory=dict)
    _listings: dict[object, Listing | Refused] = field(default_factory=dict)

    def __post_init__(self) -> None:
        call, self.given = self.call, passes.ordered(self.given)
        self.lua, root = call.runtime.require("_app.export.recorded"), call
        while root.parent:
            root = root.parent
        self.module = self.lua["original"](call.network.module, root.module, call.module)
        self.arrays = [leaf for leaf in leaves(self.given) if isinstance(leaf, np.ndarray)]

    def keep_children(self) -> None:
        paths = {each["module"]: each["path"] for each in self.lua["modulesOf"](self.call.module)}
        for call in list(self.call.walk())[1:]:
            if call.module in paths:
                self.kept.setdefault(paths[call.module], []).append(call)

    def release(self, path: str) -> None:
        del self.kept[path]
        self._listings.clear()

    def call_of(self, child: Child) -> Call | None:
        return next(
            (c for c in self.kept[child.path] if passes.ranks(c.input) == child.ranks), None
        )

    def input(self, sizes: Sizes) -> Any:
        """The given values, repeated or cut to other sizes, so that indices stay valid."""
        resized = []
        for place, array in enumerate(self.arrays):
            shape = [sizes.get((place, d), n) for d, n in enumerate(array.shape)]
            cut = np.ascontiguousarray(array[tuple(map(slice, shape))])
            lacking = [(0, wanted - n) for wanted, n in zip(shape, cut.shape, strict=True)]
            resized.append(np.pad(cut, lacking, "wrap") if array.size else array)
        remaining = iter(resized)
        return each(self.given, lambda x: next(remaining) if isinstance(x, np.ndarray) else x)

    def fresh(self, sizes: Sizes, mode: str) -> tuple[Any, Any] | None:
        """New values of these sizes and Lua's output for them, unless Lua refuses them."""
        example = self.input(sizes)
        if len(leaves(example)) == len(self.arrays) and all(x.size for x in self.arrays):
            options = [x for (x,) in samples.fresh([example], {}, np.random.default_rng(2))]
        else:
            options = [example]
        for given in options:
            with contextlib.suppress(LuaError):
                return given, self.run(mode, given)
        return None

    def run(self, mode: str, given: Any) -> Any:
        copied = each(given, lambda x: x.copy() if isinstance(x, np.ndarray) else x)
        return self.lua["run"](self.module, mode, self.call.method, copied)

    def _pass(self, mode: str, sizes: Sizes) -> Pass:
        arguments = self.module, mode, self.call.method, self.input(sizes), list(self.kept)
        recording = self.lua["record"](*arguments)
        if "entangled" in recording:
            raise Entangled(recording["entangled"])
        overwriting = {
            path
            for path, calls in self.kept.items()
            if any(inner.overwrites for call in calls for inner in call.walk())
        }
        done = Pass(Machine(recording["storages"]))
        done.run(recording, overwriting)
        for child in done.children.values():
            if not self.call_of(child) and not sizes:
                raise Entangled(child.path)
            if not self.call_of(child):
                raise Refused("it calls a child in another way")
        return done

    def _listing(self, mode: str, sizes: Sizes) -> Listing:
        done = self._pass(mode, sizes)
        read = done.fields(done.output)
        changed = [held for held in read if done.change(held)]
        updates: dict[str, Node] = {}
        if mode == "training":
            # Running statistics are what training changes, and evaluation only reads.
            evaluating = self.listing("evaluate", {})
            for held in list(done.machine.fields.values()):
                is_statistic = (
                    held.name in evaluating.weights and held.name not in evaluating.changed
                )
                after = is_statistic and not held.weight.trainable and done.change(held)
                if after and after.shape == held.node.shape:
                    updates[held.name] = after
        written = listing.write(done, updates, RESERVED)
        written.changed = [held.name for held in changed if not held.weight.trainable]
        if overwritten := [held.name for held in changed if held.weight.trainable]:
            written.notes.append(
                f"overwrites its {overwritten[0]} in Lua, and here leaves it as it is"
            )
        if done.tests_weights:
            written.notes.append(
                "tests its weights in Lua, and here always does what it does for the saved ones"
            )
        return written

    def listing(self, mode: str, sizes: Sizes) -> Listing:
        """The code of a pass, with these axes at other sizes than the given ones."""
        key = mode, tuple(sorted(sizes.items()))
        if key not in self._listings:
            try:
                self._listings[key] = self._listing(mode, sizes)
            except LuaError as error:
                self._listings[key] = Refused(error.message.replace("cannot record this: ", ""))
            except Unsupported as error:
                reason = re.sub(
                    r"^(.*:\d+: )?", r"\1there is no PyTorch code for ", str(error), count=1
                )
                self._listings[key] = Refused(reason)
            except Refused as error:
                self._listings[key] = error
        found = self._listings[key]
        if isinstance(found, Refused):
            raise found
        return found
