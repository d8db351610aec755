"""Samples of a fixed size in which each unit has a known chance of its own."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def share_out(total: float, sizes: ArrayLike, caps: ArrayLike) -> Floats:
    """`total` in proportion to the positive `sizes`. What a unit cannot take beyond its cap goes to the others."""
    size = np.asarray(sizes, np.float64)
    cap = np.broadcast_to(np.asarray(caps, np.float64), size.shape)
    if total >= cap.sum():
        return cap.copy()
    order = np.argsort(cap / size, kind="stable")
    # With the first k units full, the scale at which the rest take up what is left. The right k has the largest.
    scales = (total - np.cumsum(cap[order]) + cap[order]) / np.cumsum(size[order][::-1])[::-1]
    shares: Floats = np.minimum(cap, size * scales.max())
    return shares


def pivotal(expected: Floats, random: np.random.Generator) -> NDArray[np.int64]:
    """How often each unit is drawn: `expected` rounded up or down, so that it is right on average and in its sum.

    This is Deville and Tillé's pivotal method. Neighbours duel for their fractions, so sorting the units stratifies
    the sample. Taking every so-manyth unit would too, but can fall into step with a pattern in the logs.
    """
    counts = np.floor(expected.round(9)).astype(np.int64)
    units, held = np.arange(len(expected)), (expected - counts).clip(0)
    while pairs := len(units) // 2:
        left, right = slice(0, 2 * pairs, 2), slice(1, 2 * pairs, 2)
        both, luck = held[left] + held[right], random.random(pairs)
        # Where the two make a whole, one is drawn and the other goes on with the rest. Else one goes on with it all.
        whole = both > 1
        left_goes_on = np.where(whole, luck * (2 - both) < 1 - held[left], luck * both < held[left])
        counts[np.where(left_goes_on, units[right], units[left])[whole]] += 1
        units = np.append(np.where(left_goes_on, units[left], units[right]), units[2 * pairs :])
        held = np.append(both - whole, held[2 * pairs :])
    counts[units] += random.random(len(units)) < held.round(9)
    return counts
