"""The sizes of a trial's arrays. They change its speed and nothing else."""

import math

from jaxbai.bai.protocol import Design


def widths_for(size: int, design: Design) -> tuple[int, ...]:
    """Array sizes for stage 1 and for the later stages, each of which costs a compilation."""
    if design.seats:  # few distinct sizes, so that a grid of budgets shares programs
        return (max(16, 1 << (design.seats - 1).bit_length()),)
    first = rounded(size)
    if design.max_stages == 1 or first <= 32:
        return (first,)
    if design.survivors is None:
        if not design.shrinks or first <= 64:
            return (first,)
        last, steps = min(rounded(first**0.5), 32), min(max(first.bit_length() - 10, 1), 4)
        between = (first * (last / first) ** (step / steps) for step in range(1, steps))
        return first, *map(rounded, between), last
    # Few distinct shares, so that a grid of budgets shares a program: 0.29 covers epsilon <= 0.1.
    share = next(share for share in (0.29, 0.51, 1) if design.survivors <= share * size + 1)
    second = rounded(min(share * size + 1, first))
    return (first, second) if second <= 64 else (first, second, rounded(second / 10))


def rounded(size: float) -> int:
    """Up to a size that fills vector units."""
    step = 8 if size <= 16 else 32
    return math.ceil(size / step) * step
