"""Pairs off the items of two lists."""

import collections
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Pairing(NamedTuple, Generic[Item]):
    pairs: list[tuple[Item, Item]]
    only_old: list[Item]
    only_new: list[Item]


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def pair_off(
    old: Iterable[Item], new: Iterable[Item], *keys: Callable[[Item], Hashable]
) -> Pairing[Item]:
    """By each key in turn, and in order among equals. A key of None pairs nothing."""
    pairs, only_old, only_new = [], list(old), list(new)
    for key in keys:
        if not (only_old and only_new):
            break
        waiting: dict[Hashable, collections.deque[int]] = collections.defaultdict(collections.deque)
        for position, item in enumerate(only_old):
            waiting[key(item)].append(position)
        waiting.pop(None, None)
        taken, left = set(), []
        for item in only_new:
            if partners := waiting.get(key(item)):
                taken.add(position := partners.popleft())
                pairs.append((only_old[position], item))
            else:
                left.append(item)
        only_old = [item for position, item in enumerate(only_old) if position not in taken]
        only_new = left
    return Pairing(pairs, only_old, only_new)
