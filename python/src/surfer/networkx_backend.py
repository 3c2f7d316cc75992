"""The NetworkX backend: nx.pagerank(G, backend="surfer") and nx.harmonic_centrality."""

import itertools
import operator
from collections.abc import Hashable, Mapping
from typing import Any

import networkx
import numpy as np

from ._convert import Input
from ._graph import Graph
from ._library import ConvergenceError


class ConvertedGraph:
    """A copy of a NetworkX graph, which NetworkX caches. Each weight attribute's Graph is built on first use."""

    __networkx_backend__ = "surfer"

    def __init__(self, graph: Any, attributes: Mapping[Hashable, Any]) -> None:
        self.directed, self.multigraph = graph.is_directed(), graph.is_multigraph()
        self.nodes = list(graph._adj)
        rows, indices = list(graph._adj.values()), dict(zip(self.nodes, itertools.count()))
        self.offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        count = int(self.offsets[-1])
        self.columns = np.fromiter(map(indices.__getitem__, itertools.chain.from_iterable(rows)), np.int64, count)

        def iterate_edge_data() -> Any:
            return itertools.chain.from_iterable(map(operator.methodcaller("values"), rows))

        self.weights: dict[Hashable, Any] = {None: np.fromiter(map(len, iterate_edge_data()), float, count) if self.multigraph else None}
        for name in attributes:
            if self.multigraph:
                values: Any = (sum(data.get(name, 1) for data in edges.values()) for edges in iterate_edge_data())
            elif any(iterate_edge_data()):
                values = map(operator.methodcaller("get", name, 1), iterate_edge_data())
            else:
                values = None
            self.weights[name] = values and np.fromiter(values, float, count)
        self.graphs: dict[Hashable, Graph] = {}

    def is_directed(self) -> bool:
        return bool(self.directed)

    def is_multigraph(self) -> bool:
        return bool(self.multigraph)

    def get_graph(self, weight: Hashable) -> Graph:
        if weight not in self.graphs:
            arrays = [self.offsets, self.columns, self.weights[weight]]
            labels = np.fromiter(self.nodes, object, len(self.nodes))
            self.graphs[weight] = Graph(Input("graph.from_csr", {}, arrays, len(self.offsets) + len(self.columns), labels))
        return self.graphs[weight]

    def convert_vector(self, weights: Mapping[Hashable, float] | None) -> Any:
        """As in NetworkX, a missing node has weight 0 and an unknown one is ignored."""
        return None if weights is None else np.fromiter(map(weights.get, self.nodes, itertools.repeat(0)), float, len(self.nodes))


class Backend:
    """The interface that NetworkX's dispatcher calls."""

    @staticmethod
    def convert_from_nx(graph: Any, edge_attrs: Mapping[Hashable, Any] | None = None, **_: object) -> ConvertedGraph:
        return ConvertedGraph(graph, {name: default for name, default in (edge_attrs or {}).items() if name is not None})

    @staticmethod
    def convert_to_nx(result: Any, **_: object) -> Any:
        if isinstance(result, ConvertedGraph):
            raise NotImplementedError("the surfer backend cannot convert a graph back to NetworkX")
        return result

    @staticmethod
    def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
        parameters = ("G", "alpha") if name == "pagerank" else ("G", "nbunch", "distance", "sources")
        given = dict(zip(parameters, args, strict=False)) | kwargs
        if given.get("distance") is not None or given.get("sources") is not None:
            return "distance and sources are not supported"
        return 0 <= given.get("alpha", 0.85) < 1 or "alpha must be in [0, 1)"

    @staticmethod
    def pagerank(
        G: ConvertedGraph,
        alpha: float = 0.85,
        personalization: Mapping[Hashable, float] | None = None,
        max_iter: int = 100,
        tol: float = 1e-6,
        nstart: Mapping[Hashable, float] | None = None,
        weight: Hashable = "weight",
        dangling: Mapping[Hashable, float] | None = None,
    ) -> dict[Hashable, float]:
        """Aims at a total-variation error of tol. It fails only where NetworkX's looser criterion is not met either."""
        if not G.nodes:
            return {}
        teleport = G.convert_vector(personalization)
        if teleport is not None and not teleport.any():
            raise ZeroDivisionError
        if max_iter < 1:
            raise networkx.PowerIterationFailedConvergence(max_iter)
        floor = 1e-14 / (1 - alpha)  # just above the rounding error of a proof
        try:
            ranking = G.get_graph(weight).pagerank(
                alpha,
                tol=max(tol, floor),
                personalization=teleport,
                dangling="teleport" if dangling is None else G.convert_vector(dangling),
                start=G.convert_vector(nstart),
                max_iterations=max_iter,
                accepted_bound=len(G.nodes) * tol * alpha / (2 * (1 - alpha)) + floor,
            )
        except ConvergenceError as error:
            raise networkx.PowerIterationFailedConvergence(max_iter) from error
        return dict(zip(G.nodes, ranking.scores.tolist(), strict=True))

    @staticmethod
    def harmonic_centrality(G: ConvertedGraph, nbunch: Any = None, distance: None = None, sources: None = None) -> dict[Hashable, float]:
        """Is always exact."""
        scores = dict(zip(G.nodes, G.get_graph(None).harmonic(method="exact").scores.tolist(), strict=True))
        if nbunch is None:
            return scores
        selected = [nbunch] if isinstance(nbunch, Hashable) and nbunch in scores else nbunch
        return {node: scores[node] for node in selected if node in scores}
