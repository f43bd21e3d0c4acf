"""Loss weights that undo how `stratified` favours rare outcomes, but not rare scenes.

A kept transition stands for a number of offered ones, which is 1 / its chance of being kept
(Horvitz and Thompson). That alone is noisy, so it is scaled to add up to its bucket's known count.
"""

import numpy as np

EULER = 0.5772


def offers_stood_for(
    arrivals: np.ndarray, thresholds: np.ndarray, counters: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return how many offered transitions each kept one stands for.

    Args:
        arrivals: The count that its counter had when it came.
        thresholds: It was kept because its exponential noise times `arrivals` was below this.
        counters: Which counter counted it.
        counts: That counter's count now, or 0 if it did not count this transition.
    """
    estimates = -1 / np.expm1(-thresholds / arrivals)
    counted = np.flatnonzero(counts)
    counters, counts = counters[counted], counts[counted]
    totals = np.bincount(counters, estimates[counted])[counters]
    # Many small buckets keep nothing. Those that do keep something must stand for them too.
    harmonic = np.log(counts + 0.5) + EULER
    keeps_any = -np.expm1(-thresholds[counted] * harmonic)
    estimates[counted] *= counts / (totals * keeps_any)
    return estimates


def say_of_each(offered: np.ndarray, threshold: float) -> np.ndarray:
    """Return what one offer counts for, in a bucket that has had `offered` of any outcome.

    A bucket's whole say grows with the logarithm of its offers, as its room in the store does.
    """
    if threshold == np.inf:
        return np.ones(len(offered))
    crowding = offered / threshold
    return np.log1p(crowding) / crowding
