"""The backend against NetworkX's own implementation."""

from typing import Any

import networkx as nx
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")


@pytest.mark.parametrize("graph_type", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    "options",
    [{}, {"weight": None}, {"weight": "other", "alpha": 0.5}, {"personalization": {"a": 1, "z": 2}, "dangling": {3: 1}, "nstart": {3: 1}}],
)
def test_pagerank_matches_networkx(graph_type: Any, options: dict[str, Any]) -> None:
    graph = graph_type([("a", 3, {"weight": 2}), ("a", 3), (3, 3, {"other": 5}), (3, (1, 2), {"weight": 0}), ((1, 2), "a"), ("a", "end")])
    graph.add_node("isolated")
    expected = nx.pagerank(graph, tol=1e-14, max_iter=1000, **options)
    assert nx.pagerank(graph, tol=1e-12, backend="surfer", **options) == pytest.approx(expected, abs=1e-11)


def test_cached_conversion_serves_other_calls_until_the_graph_changes() -> None:
    graph = nx.DiGraph([(0, 1, {"weight": 9}), (0, 2), (2, 0)])
    for _ in range(2):
        for weight in ("weight", None):
            assert nx.pagerank(graph, weight=weight, backend="surfer") == pytest.approx(nx.pagerank(graph, weight=weight), abs=1e-5)
        assert nx.harmonic_centrality(graph, backend="surfer") == pytest.approx(nx.harmonic_centrality(graph))
        graph.add_edge(1, 3)


def test_unsupported_arguments_are_declined() -> None:
    with pytest.raises(NotImplementedError):
        nx.harmonic_centrality(nx.path_graph(3), distance="weight", backend="surfer")
