"""Choose the reactions of a round from joint draws of their gains.

`gains` is by candidate and draw: the points above the incumbent, or zero.
"""

from collections.abc import Iterator

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Floats
from screenvoi.decision.terms import Batch, Terms

SETTINGS_TRIED = 4
SIZES_POLISHED = 2


def choose_batches(gains: Floats, terms: Terms) -> list[Batch]:
    """The best batch found for each size that the terms allow, smallest first."""
    everything = np.arange(len(gains))
    if terms.uniform or not len(gains):
        order = _grow(gains, terms, everything, thrift=0)
        return [order[:size] for size in terms.sizes if size <= len(order)]

    # A plate or a purchase can repay itself only over several reactions, which one greedy pass
    # cannot see. So grow batches from several starts, and keep the best of each size.
    best: dict[int, tuple[float, Batch]] = {}
    for pool, thrift in _starts(gains, terms):
        order = _grow(gains, terms, pool, thrift)
        value = terms.value_per_hundredth * np.maximum.accumulate(gains[order]).mean(1)
        for size in (size for size in terms.sizes if size <= len(order)):
            net = value[size - 1] - terms.cost(order[:size])
            if size not in best or net > best[size][0]:
                best[size] = net, order[:size]
    batches = {size: batch for size, (_, batch) in sorted(best.items())}
    for size in sorted(best, key=lambda size: -best[size][0])[:SIZES_POLISHED]:
        batches[size] = _polish(gains, terms, batches[size])
    return list(batches.values())


def ranked_batches(score: Floats, terms: Terms) -> list[Batch]:
    """For each size, the highest scores that the terms allow, however alike they are."""
    order = NO_CONDITIONS
    while len(order) < min(max(terms.sizes, default=0), len(score)):
        if not (allowed := terms.with_each(order)[1]).any():
            break
        order = np.append(order, np.where(allowed, score, -np.inf).argmax())
    return [order[:size] for size in terms.sizes if size <= len(order)]


def _grow(gains: Floats, terms: Terms, pool: Batch, thrift: float) -> Batch:
    """Keep adding the affordable candidate that adds most gain, less `thrift` times its cost."""
    own, best = gains[pool], np.zeros(gains.shape[1], gains.dtype)
    # A candidate adds less as the batch grows, so what it last added bounds what it can add now.
    added = own.mean(1, dtype=float)
    chosen = NO_CONDITIONS
    while len(chosen) < min(max(terms.sizes, default=0), len(pool)):
        cost, allowed = terms.with_each(chosen)
        penalty = np.where(allowed, thrift * cost, np.inf)[pool]
        if np.isinf(penalty).all():
            break
        if not len(chosen) and allowed[opening := np.intersect1d(terms.opening, pool)].any():
            penalty[~np.isin(pool, opening)] = np.inf
        current = np.zeros(len(pool), bool)
        while not current[pick := int(np.argmax(terms.value_per_hundredth * added - penalty))]:
            order = np.argsort(penalty - terms.value_per_hundredth * added, kind="stable")
            stale = order[~current[order]][:32]
            added[stale] = np.maximum(own[stale] - best, 0).mean(1)
            current[stale] = True
        chosen, best = np.append(chosen, pool[pick]), np.maximum(best, own[pick])
    return chosen


def _starts(gains: Floats, terms: Terms) -> Iterator[tuple[Batch, float]]:
    everything = np.arange(len(gains))
    yield everything, 1
    yield everything, 0
    pools = []
    if terms.purchases:
        pools.append(~np.any([item.needed_by for item in terms.purchases], axis=0))
    if terms.plates:
        groups = [terms.plates.setting == setting for setting in np.unique(terms.plates.setting)]
        groups.sort(key=lambda group: -gains[group].max(0).mean())
        pools += [*groups[:SETTINGS_TRIED], np.any(groups[:2], axis=0)]
    for pool in pools:
        yield everything[pool], 1
    if np.isfinite(terms.budget):  # a tight budget makes money worth more than its face
        for pool in [np.ones(len(gains), bool), *pools]:
            yield everything[pool], 1000
        yield everything, 4


def _polish(gains: Floats, terms: Terms, batch: Batch) -> Batch:
    """Swap one reaction at a time for a better one, until none helps."""
    batch = batch.copy()
    for _ in range(3):
        before = batch.copy()
        for slot in np.flatnonzero(~np.isin(batch, terms.opening)):
            rest = np.delete(batch, slot)
            cost, allowed = terms.with_each(rest)
            value = np.maximum(gains, gains[rest].max(0, initial=0)).mean(1)
            net = np.where(allowed, terms.value_per_hundredth * value - cost, -np.inf)
            if net.max() > net[batch[slot]]:
                batch[slot] = net.argmax()
        if (batch == before).all():
            break
    return batch
