"""The results of Graph's methods. Each per-node array is aligned with its `nodes`."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._library import call

if TYPE_CHECKING:
    import pandas

Floats = NDArray[np.float64]


def list_nodes(nodes: NDArray[Any]) -> list[Any]:
    """Returns Python objects, except for times, which tolist would turn into integers."""
    return list(nodes) if nodes.dtype.kind in "mM" else list(nodes.tolist())


@dataclass(frozen=True, eq=False)
class _NodeTable:
    nodes: NDArray[Any]

    def to_pandas(self) -> pandas.DataFrame:
        """Returns a `node` column, and a column for each per-node array."""
        import pandas

        names = {"nodes": "node", "scores": "score", "error_bounds": "error_bound"}
        values = {names.get(field.name, field.name): getattr(self, field.name) for field in fields(self)}
        return pandas.DataFrame({name: value for name, value in values.items() if isinstance(value, np.ndarray)})


@dataclass(frozen=True, eq=False)
class Scores(_NodeTable):
    """A score for each node."""

    scores: Floats

    def _find_top(self, k: int) -> NDArray[np.uint32]:
        return call("scores.top", None, k, [np.ascontiguousarray(self.scores, np.float64)], quick=True)[1][0]

    def top(self, k: int = 10) -> list[tuple[Any, float]]:
        """Returns the k highest (node, score) pairs. Ties are in node order."""
        order = self._find_top(k)
        return list(zip(list_nodes(self.nodes[order]), self.scores[order].tolist(), strict=True))

    def to_dict(self) -> dict[Hashable, float]:
        """Returns the scores by node."""
        return dict(zip(list_nodes(self.nodes), self.scores.tolist(), strict=True))

    def to_pandas(self) -> pandas.DataFrame:
        """Returns the columns `node` and `score`, highest first."""
        return super().to_pandas().take(self._find_top(len(self.scores))).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Ranking(Scores):
    """PageRank, which is within error_bound of the exact answer in total variation."""

    error_bound: float
    iterations: int


@dataclass(frozen=True, eq=False)
class Centrality(Scores):
    """Harmonic centrality, with the method that ran and its relative standard error."""

    method: str
    relative_error: float


@dataclass(frozen=True, eq=False)
class TopNodes(Scores):
    """The answer to one personalised query, highest first. The bounds prove the first `certain` positions."""

    error_bounds: Floats
    certain: int


@dataclass(frozen=True, eq=False)
class Sweep:
    """PageRank at several dampings: scores[i] is for dampings[i]. The agreement is with damping 0.85."""

    nodes: NDArray[Any]
    dampings: Floats
    scores: Floats
    error_bounds: Floats
    kendall_tau: Floats
    top_overlap: Floats
    trap_mass: Floats


@dataclass(frozen=True, eq=False)
class Stationary(_NodeTable):
    """The stationary distribution of each closed class. A return time that is not proved is NaN."""

    probability: Floats
    return_time: Floats
    accuracy: str
    error_bound: float


@dataclass(frozen=True, eq=False)
class Hitting(_NodeTable):
    """For each start, the probability of reaching the targets at step 1 or later, and the mean number of steps."""

    probability: Floats
    mean_steps: Floats
    accuracy: str
    error_bound: float


@dataclass(frozen=True, eq=False)
class Absorption:
    """The probability of ending in each closed class, and the mean number of steps until the chain is in one."""

    classes: list[NDArray[Any]]
    probability: Floats
    mean_steps: float
    accuracy: str
    error_bound: float
