"""What Lua states agree on about the tensors and storages that they share (`threads/links.lua`)."""

import itertools
import threading
from typing import NamedTuple

from mkltorch_lua.bridges.waiting import Stoppable

_versions = itertools.count(1)
_stored_bytes = 0.0


class Peer:
    """One Lua state."""

    def __init__(self) -> None:
        self.is_worker = isinstance(threading.current_thread(), Stoppable)
        self.stale: set[int] = set()  # the ids of cells that others changed
        self.bytes_seen = _stored_bytes


class Revision(NamedTuple):
    fields: tuple[object, ...]
    author: Peer
    version: int
    contested: bool = False  # jobs have changed it without knowing of each other


class Cell:
    """A shared tensor or storage."""

    __slots__ = ("holders", "latest", "maker")

    def __init__(self, maker: Peer, *fields: object) -> None:
        self.maker, self.holders = maker, [maker]
        self.latest = Revision(fields, maker, 0)


Changes = list[tuple[Cell, Peer, int, tuple[object, ...]]]


def create(maker: Peer, *fields: object) -> tuple[Cell, int]:
    cell = Cell(maker, *fields)
    return cell, id(cell)


class Ticket:
    """A cell as it was when a job referred to it, and likewise a tensor's storage."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.sent = cell, cell.latest
        self.fields = tuple(Ticket(f) if isinstance(f, Cell) else f for f in self.sent.fields)


def identify(given: Cell | Ticket) -> tuple[Cell, int]:
    cell = given.cell if isinstance(given, Ticket) else given
    return cell, id(cell)


def read(peer: Peer, given: Cell | Ticket) -> tuple[object, ...]:
    """A version, whether it is contested, four facts about its origin, and its fields."""
    cell, _ = identify(given)
    if peer not in cell.holders:
        cell.holders.append(peer)
    revision = cell.latest
    fields = revision.fields
    # What others do while a job is queued must not change what it was given.
    if isinstance(given, Ticket) and peer.is_worker and revision.author is not peer:
        if given.sent is not revision:
            peer.stale.add(id(cell))
        revision, fields = given.sent, given.fields
    author = revision.author
    origin = author is peer, author.is_worker, cell.maker is peer, author is cell.maker
    return revision.version, revision.contested, *origin, *fields


def propose(changes: Changes | None, peer: Peer, cell: Cell, base: int, *fields: object) -> Changes:
    changes = changes or []
    changes.append((cell, peer, base, fields))
    return changes


def commit(changes: Changes) -> None:
    for cell, author, base, fields in changes:
        last = cell.latest
        unaware = last.author is not author and last.version > base
        contested = author.is_worker and (last.contested or unaware)
        cell.latest = Revision(fields, author, next(_versions), contested)
        for holder in cell.holders:
            holder.stale.add(id(cell))


def next_stale(peer: Peer, _previous: int | None) -> int | None:
    return peer.stale.pop() if peer.stale else None


def exchange_weight(peer: Peer, stored: float) -> float:
    """Count the bytes that a state put into shared containers; return all those new to it."""
    global _stored_bytes
    _stored_bytes += stored
    before, peer.bytes_seen = peer.bytes_seen, _stored_bytes
    return max(0.0, peer.bytes_seen - before)
