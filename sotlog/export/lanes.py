"""Spreads the slices of a thread over lanes, on each of which they nest. Perfetto needs that."""

import heapq
import math

# A duration and its end are two readings of clocks, so an edge can be off by this much.
_SLACK_US = 100
# Looking through each lane for a parent would be too slow for thousands of tasks.
_NESTING_LANES = 16

# Its start and end, and the depth of the innermost `sotlog.span` from it outwards.
_Slice = tuple[float, float, int]
_WHOLE_LANE: _Slice = (-math.inf, math.inf, -1)


class Lanes:
    """Takes slices by their ends, the latest first, since it is the end that is recorded."""

    def __init__(self) -> None:
        # Of each lane, the slices around the moment that has been reached, outermost first.
        self._stacks: list[list[_Slice]] = []
        # The further lanes hold one slice at a time: the negated start of that, and the lane.
        self._flat: list[tuple[int, int]] = []

    def place(self, start: int, end: int, depth: int | None) -> tuple[int, int, int]:
        """Its lane, and its start and end there. `depth` is that of a `sotlog.span`."""
        best = None
        for lane, stack in enumerate(self._stacks):
            fit = _fit(stack, start, end, depth)
            # The deepest place is the likeliest to be under its real parent.
            if fit and (best is None or fit[0] > best[1][0]):
                best = lane, fit
        if best is None:
            if len(self._stacks) == _NESTING_LANES:
                return self._flat_lane(start, end), start, end
            best = len(self._stacks), (1, start, end)
            self._stacks.append([_WHOLE_LANE])
        lane, (kept, start, end) = best
        stack = self._stacks[lane]
        stack[kept:] = [(start, end, stack[kept - 1][2] if depth is None else depth)]
        return lane, start, end

    def _flat_lane(self, start: int, end: int) -> int:
        is_free = self._flat and -self._flat[0][0] >= end
        lane = heapq.heappop(self._flat)[1] if is_free else _NESTING_LANES + len(self._flat)
        heapq.heappush(self._flat, (-start, lane))
        return lane


def _fit(
    stack: list[_Slice], start: int, end: int, depth: int | None
) -> tuple[int, int, int] | None:
    """How many of the stack's slices lie around it, and its edges. None if it does not nest."""
    kept, earliest_end = len(stack), end - _SLACK_US
    while True:
        outer_start, outer_end, outer_depth = stack[kept - 1]
        if end > outer_end:
            end = int(outer_end)
            start = min(start, end)
        overlap, sticks_out = end - outer_start, outer_start - start
        # A span that is no deeper belongs to another task, even if its time fits.
        may_be_inside = depth is None or depth > outer_depth
        if may_be_inside and sticks_out <= _SLACK_US and sticks_out < overlap > 0:
            return kept, start if sticks_out <= 0 else int(outer_start), end
        if overlap > 0:
            if sticks_out < 0 or outer_start < earliest_end:
                return None
            end = int(outer_start)
        kept -= 1
