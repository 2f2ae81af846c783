"""Dealing whole groups into parts, so that each part gets its share of every class."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd


def deal(groups: pd.Series, labels: pd.Series, shares: Sequence[float], seed: int) -> np.ndarray:
    """The part, as an index into `shares`, of each row. The rows' order does not matter.

    Groups go roughly largest first to the part that most lacks their classes (the Sainte-Laguë rule).
    A class's last groups go to parts that still have none of it, the earliest part first.
    """
    group_codes, label_codes = (pd.factorize(column, sort=True)[0] for column in (groups, labels))
    members = _members(group_codes, label_codes)
    totals = np.bincount(label_codes).tolist()
    waiting = Counter(label for held in members for label, _ in held)
    parts = [part for part, share in enumerate(shares) if share > 0]
    filled = [[0] * len(totals) for _ in shares]
    sizes = [0] * len(shares)

    def crowding(part: int, held: list[tuple[int, int]]) -> tuple[float, float]:
        load = sum(count * (filled[part][label] + count / 2) / totals[label] for label, count in held)
        return load / shares[part], sizes[part] / shares[part]

    jitter = np.random.default_rng(seed).uniform(1, 4, len(members))
    chosen = np.empty(len(members), dtype=np.int64)
    for group in np.argsort(-np.bincount(group_codes) * jitter):
        held = members[group]
        rarest = min((label for label, _ in held), key=waiting.__getitem__)
        empty = [part for part in parts if not filled[part][rarest]]
        if waiting[rarest] > len(empty):
            choices = parts
        else:
            choices = [part for part in empty if shares[part] == shares[empty[0]]]
        chosen[group] = best = min(choices, key=lambda part: crowding(part, held))
        for label, count in held:
            filled[best][label] += count
            sizes[best] += count
            waiting[label] -= 1
    return chosen[group_codes]


def _members(groups: np.ndarray, labels: np.ndarray) -> list[list[tuple[int, int]]]:
    """Each group's classes, with their counts."""
    members: list[list[tuple[int, int]]] = [[] for _ in range(groups.max() + 1)]
    for (group, label), count in sorted(Counter(zip(groups.tolist(), labels.tolist(), strict=True)).items()):
        members[group].append((label, count))
    return members
