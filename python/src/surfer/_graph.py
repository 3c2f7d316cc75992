"""The immutable graph, and the answers that it gives."""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._convert import Input, convert_graph, convert_weights
from ._library import Handle, call
from ._results import Absorption, Centrality, Floats, Hitting, Ranking, Stationary, Sweep, TopNodes, list_nodes

Weights = Mapping[Any, float] | ArrayLike
"""Non-negative weights by node, or an array of them aligned with Graph.nodes."""

Dangling = Literal["teleport", "uniform", "self"] | Weights

# Below this size, and at an ordinary damping, a call is too short to need cancellation.
_QUICK_EDGES, _QUICK_DAMPING = 10_000, 0.99

_NODE_IN_MESSAGE = re.compile(r'(edge|→|node|state) "(\d+)"')


class Graph:
    """A graph that is loaded once for many calls, from any thread.

    graph is a path or a list of paths, in any format that the surfer command reads; a
    SciPy sparse matrix, with an edge from row to column; a tuple (sources, targets) or
    (sources, targets, weights); or a pandas, Polars or Arrow table.

    The options are undirected, transpose, drop_loops, drop_repeats, drop_weights and
    threads. A table or a file also takes the column names source, target and weight
    (None for no weights), and a file every other field of ingest.Options.
    """

    def __init__(self, graph: Any, **options: Any) -> None:
        request = graph if isinstance(graph, Input) else convert_graph(graph, options)
        self._labels, self._id_type = request.labels, request.id_type
        is_small = request.edge_count is not None and request.edge_count < _QUICK_EDGES
        info, self._name_arrays = self._call(request.method, None, request.arguments, request.arrays, quick=is_small)
        self._handle = Handle(info["handle"])
        self._threads, self._rates = options.get("threads", 0), info["rates"]
        self._is_small = info["nodes"] + info["edges"] < _QUICK_EDGES
        self.node_count: int = info["nodes"]
        self.edge_count: int = info["edges"]
        self.notes: list[str] = info["notes"]
        """What was inferred or omitted when a file was read."""

    def _call(
        self, method: str, target: Handle | None, arguments: object, arrays: Sequence[NDArray[Any] | None] = (), *, quick: bool = False
    ) -> tuple[Any, list[NDArray[Any]]]:
        """Calls the library, and restores the caller's ids in its error messages."""
        try:
            return call(method, target, arguments, arrays, quick=quick)
        except ValueError as error:
            raise ValueError(_NODE_IN_MESSAGE.sub(self._restore_id, str(error))) from None

    def _restore_id(self, match: re.Match[str]) -> str:
        """The library knows a label by its index, and a negative id as unsigned."""
        number = int(match[2])
        if self._labels is not None:
            return f"{match[1]} {list_nodes(self._labels[number : number + 1])[0]!r}"
        if self._id_type is not None:
            return f"{match[1]} {np.uint64(number).astype(self._id_type)}"
        return match[0]

    def __repr__(self) -> str:
        return f"<surfer.Graph of {self.node_count:,} nodes and {self.edge_count:,} edges>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the graph now, not when it is collected. Results stay valid."""
        self._handle.release()

    @functools.cached_property
    def nodes(self) -> NDArray[Any]:
        """The ids, with the type that they were given in. Those of a file are integers or strings."""
        if self._labels is not None:
            nodes = self._labels
        else:
            numbers, *text = self._name_arrays or call("graph.get_names", self._handle, {}, quick=True)[1]
            if text:
                data, bounds = text[0].tobytes(), itertools.pairwise([0, *numbers.tolist()])
                nodes = np.fromiter((data[start:end].decode(errors="surrogateescape") for start, end in bounds), object, len(numbers))
            elif self._id_type is not None:
                nodes = numbers.astype(self._id_type)
            else:
                nodes = numbers.view(np.int64) if numbers.max(initial=0) < 2**63 else numbers
        nodes.flags.writeable = False
        return nodes

    @functools.cached_property
    def _indices(self) -> dict[Hashable, int]:
        return dict(zip(list_nodes(self.nodes), itertools.count()))

    def _find_indices(self, nodes: Iterable[Hashable]) -> NDArray[np.uint32]:
        try:
            return np.fromiter(map(self._indices.__getitem__, nodes), np.uint32)
        except KeyError as error:
            unknown = error.args[0]
        if isinstance(unknown, str) and self._labels is None:
            call("graph.resolve", self._handle, [unknown])  # its error suggests the nearest name
        raise ValueError(f"the graph has no node {unknown!r}")

    def _convert_vector(self, weights: Weights | None) -> Floats | None:
        if weights is None:
            return None
        if hasattr(weights, "items"):  # a mapping or a pandas Series
            pairs = dict(weights.items())
            vector = np.zeros(self.node_count)
            vector[self._find_indices(pairs)] = convert_weights(list(pairs.values()))
            return vector
        vector = convert_weights(weights)
        if len(vector) != self.node_count:
            raise ValueError(f"got {len(vector)} weights for {self.node_count} nodes")
        return vector

    def _convert_model(
        self, damping: float, tol: float, personalization: Weights | None, dangling: Dangling
    ) -> tuple[dict[str, Any], list[NDArray[Any] | None]]:
        policy, vector = (dangling, None) if isinstance(dangling, str) else ("", self._convert_vector(dangling))
        return {"damping": damping, "tol": tol, "dangling": policy, "threads": self._threads}, [
            self._convert_vector(personalization),
            vector,
        ]

    def pagerank(
        self,
        damping: float = 0.85,
        *,
        tol: float = 1e-9,
        personalization: Weights | None = None,
        dangling: Dangling = "teleport",
        start: Weights | None = None,
        max_iterations: int = 0,
        accepted_bound: float = 0,
    ) -> Ranking:
        """Returns PageRank, proved to be within tol of the exact answer in total variation.

        personalization is the teleport vector, and dangling the policy for nodes with no
        out-edge. If tol is not reached, for example within max_iterations, it raises
        ConvergenceError, unless the error bound is at most accepted_bound.
        """
        arguments, vectors = self._convert_model(damping, tol, personalization, dangling)
        arguments |= {"max_iterations": max_iterations, "accepted_bound": accepted_bound}
        quick = self._is_small and damping <= _QUICK_DAMPING
        info, (scores,) = self._call("graph.pagerank", self._handle, arguments, [*vectors, self._convert_vector(start)], quick=quick)
        return Ranking(self.nodes, scores, info["error_bound"], info["iterations"])

    def personalized(
        self,
        queries: Iterable[Hashable | Mapping[Any, float]],
        damping: float = 0.85,
        *,
        top: int = 50,
        tol: float = 1e-6,
        exclude: Literal["seeds", "neighbors"] | None = None,
        dangling: Dangling = "teleport",
    ) -> list[TopNodes]:
        """Returns the top nodes of personalised PageRank for each query: a seed node, or weights by seed.

        Each score is within tol of the exact one. The first call for a damping prepares the graph.
        """
        if isinstance(queries, str | Mapping):
            raise TypeError("queries must be a list of queries: write [query] for one")
        seeds = [query if isinstance(query, Mapping) else {query: 1.0} for query in queries]
        arguments, vectors = self._convert_model(damping, tol, None, dangling)
        inputs: list[NDArray[Any]] = [
            np.cumsum([len(query) for query in seeds], dtype=np.int64),
            self._find_indices(itertools.chain.from_iterable(seeds)),
            convert_weights([weight for query in seeds for weight in query.values()]),
        ]
        arguments |= {"top": top, "exclude": exclude or ""}
        _, (ends, indices, scores, bounds, certain) = self._call("graph.query", self._handle, arguments, [*vectors, None, *inputs])
        nodes, ranges = self.nodes[indices], itertools.starmap(slice, itertools.pairwise([0, *ends.tolist()]))
        return [TopNodes(nodes[rows], scores[rows], bounds[rows], count) for rows, count in zip(ranges, certain.tolist(), strict=True)]

    def harmonic(self, *, method: Literal["auto", "exact", "hyperball"] = "auto", relative_error: float = 0.1, seed: int = 1) -> Centrality:
        """Returns harmonic centrality over incoming distances, ignoring weights."""
        arguments = {"method": method, "relative_error": relative_error, "seed": seed, "threads": self._threads}
        info, (scores,) = self._call("graph.harmonic", self._handle, arguments)
        return Centrality(self.nodes, scores, info["method"], info["relative_error"])

    def sweep(
        self,
        dampings: Sequence[float] = (0.5, 0.7, 0.85, 0.9, 0.95, 0.99),
        *,
        tol: float = 1e-9,
        personalization: Weights | None = None,
        dangling: Dangling = "teleport",
        top: int = 100,
    ) -> Sweep:
        """Returns PageRank at each damping, from shared work, and its agreement with that at 0.85."""
        arguments, vectors = self._convert_model(0.85, tol, personalization, dangling)
        columns, (scores,) = self._call("graph.sweep", self._handle, arguments | {"dampings": dampings, "top": top}, vectors)
        keys = ("damping", "error_bound", "kendall_tau", "top_overlap", "trap_mass")
        values = [np.array([column[key] for column in columns], np.float64) for key in keys]
        return Sweep(self.nodes, values[0], scores.reshape(len(columns), -1), *values[1:])

    def _call_chain(
        self, method: str, normalize: bool, tol: float, arrays: Sequence[NDArray[Any] | None] = ()
    ) -> tuple[dict[str, Any], list[NDArray[Any]]]:
        arguments = {"normalize": normalize, "rates": self._rates, "tol": tol, "threads": self._threads}
        info, outputs = self._call(method, self._handle, arguments, arrays)
        return {key: math.inf if value is None else value for key, value in info.items()}, outputs

    def stationary(self, *, normalize: bool = False, tol: float = 1e-6) -> Stationary:
        """Returns the stationary distribution of the Markov chain that walks on the graph.

        Weights must be counts or probabilities, unless normalize is set. A node with no out-edge is absorbing.
        """
        info, (probability, return_time) = self._call_chain("graph.stationary", normalize, tol)
        return Stationary(self.nodes, probability, return_time, info["accuracy"], info["error_bound"])

    def hit(self, to: Iterable[Hashable], *, avoid: Iterable[Hashable] = (), normalize: bool = False, tol: float = 1e-6) -> Hitting:
        """Returns the probability of reaching one of the nodes in `to` before any in avoid, and the mean time."""
        if isinstance(to, str) or isinstance(avoid, str):
            raise TypeError("to and avoid must be lists of nodes: write [node] for one")
        info, (probability, steps) = self._call_chain("graph.hit", normalize, tol, [self._find_indices(to), self._find_indices(avoid)])
        return Hitting(self.nodes, probability, steps, info["accuracy"], info["error_bound"])

    def absorb(self, start: Weights | None = None, *, normalize: bool = False, tol: float = 1e-6) -> Absorption:
        """Returns the probability of ending in each closed class, from an initial distribution; None is uniform."""
        info, (probability, class_of, closed) = self._call_chain("graph.absorb", normalize, tol, [self._convert_vector(start)])
        order = np.argsort(class_of, kind="stable")
        starts, ends = (np.searchsorted(class_of[order], closed, side) for side in ("left", "right"))
        classes = [self.nodes[order[first:end]] for first, end in zip(starts, ends, strict=True)]
        return Absorption(classes, probability[closed], info["mean_steps"], info["accuracy"], info["error_bound"])


def pagerank(
    graph: Any,
    damping: float = 0.85,
    *,
    tol: float = 1e-9,
    personalization: Weights | None = None,
    dangling: Dangling = "teleport",
    start: Weights | None = None,
    max_iterations: int = 0,
    **options: Any,
) -> Ranking:
    """Returns Graph(graph, **options).pagerank(...)."""
    if isinstance(graph, Graph) and options:
        raise TypeError(f"{', '.join(options)} can only be given when a Graph is created")
    loaded = graph if isinstance(graph, Graph) else Graph(graph, **options)
    return loaded.pagerank(damping, tol=tol, personalization=personalization, dangling=dangling, start=start, max_iterations=max_iterations)
