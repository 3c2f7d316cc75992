"""Every kind of input, and every answer, against closed forms."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import surfer

# The PageRank of 0→1, 1→2, 2→1.
LASSO = [1 / 20, 18 / 37, 343 / 740]


def make_lasso(ids: Any) -> tuple[Any, Any]:
    return ids[[0, 1, 2]], ids[[1, 2, 1]]


def assert_lasso(ranking: surfer.Ranking, nodes: list[Any]) -> None:
    scores = ranking.to_dict()
    assert len(scores) == 3
    assert sum(abs(scores[node] - expected) for node, expected in zip(nodes, LASSO, strict=True)) / 2 <= ranking.error_bound <= 1e-9


@pytest.mark.parametrize(
    "ids",
    [
        np.array([0, 1, 2], np.int32),
        np.array([7, -3, 100], np.int8),
        np.array([-(2**63), 2**63 - 1, 0]),
        np.array([2**64 - 1, 5, 2**40], np.uint64),
        np.array(["b", "a", "é"]),
        np.array([0.5, 1.5, -1.0]),
        np.array(["2020-01-01", "2021-01-01", "2019-01-01"], "datetime64[ns]"),
        np.array([1, "1", None.__class__], object),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_ids_keep_their_type(ids: Any) -> None:
    ranking = surfer.pagerank(make_lasso(ids))
    assert ranking.nodes.dtype == ids.dtype
    assert_lasso(ranking, list(ids))
    assert ranking.top(1)[0][0] == ids[1]


def test_lists_of_mixed_and_tuple_ids() -> None:
    assert_lasso(surfer.pagerank(([1, "1", (1, 2)], ["1", (1, 2), "1"])), [1, "1", (1, 2)])


@pytest.mark.parametrize("make_table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables(make_table: Any) -> None:
    assert_lasso(surfer.pagerank(make_table({"note": ["x", "y", "z"], "to": ["b", "c", "b"], "from": ["a", "b", "c"]})), ["a", "b", "c"])
    weighted = surfer.pagerank(make_table({"source": [1, 1, 2, 3], "target": [2, 3, 1, 1], "weight": [3.0, 1, 1, 1]}))
    assert weighted.nodes.tolist() == [1, 2, 3]
    assert weighted.scores == pytest.approx([18 / 37, 0.05 + 0.85 * 0.75 * 18 / 37, 0.05 + 0.85 * 0.25 * 18 / 37], abs=1e-9)
    ambiguous = make_table({"source": [0, 1, 2], "target": [1, 2, 1], "year": [2001, 2002, 2003]})
    with pytest.raises(ValueError, match='weight="none"'):
        surfer.pagerank(ambiguous)
    assert_lasso(surfer.pagerank(ambiguous, weight="none"), [0, 1, 2])
    assert_lasso(surfer.pagerank(ambiguous, source="target", target="source", weight="none", transpose=True), [0, 1, 2])


def test_default_dataframe_columns() -> None:
    assert_lasso(surfer.pagerank(pd.DataFrame([[5, 6], [6, 7], [7, 6]])), [5, 6, 7])


@pytest.mark.parametrize("matrix_format", ["csr", "csc", "coo", "lil"])
@pytest.mark.parametrize("dtype", [bool, np.float32, np.int64])
def test_scipy_matrices(matrix_format: str, dtype: Any) -> None:
    matrix = scipy.sparse.csr_array(np.array([[0, 1, 0], [0, 0, 1], [0, 1, 0]], dtype)).asformat(matrix_format)
    assert_lasso(surfer.pagerank(matrix), [0, 1, 2])


def test_files(tmp_path: Path) -> None:
    (tmp_path / "ids.tsv").write_text("10\t20\n20\t30\n30\t20\n")
    ranking = surfer.pagerank(tmp_path / "ids.tsv")
    assert ranking.nodes.dtype == np.int64
    assert ranking.to_pandas().to_dict("list") == {"node": [20, 30, 10], "score": pytest.approx([LASSO[1], LASSO[2], LASSO[0]])}
    (tmp_path / "names.csv").write_bytes(b"source,target\nhome,about\nabout,caf\xe9\ncaf\xe9,about\n")
    with surfer.Graph(str(tmp_path / "names.csv")) as graph:
        assert_lasso(graph.pagerank(), ["home", "about", "caf\udce9"])
        with pytest.raises(ValueError, match='did you mean "about"'):
            graph.pagerank(personalization={"abuot": 1})
    with pytest.raises(ValueError, match="the graph is closed"):
        graph.pagerank()
    with pytest.raises(FileNotFoundError, match="missing.tsv"):
        surfer.Graph(tmp_path / "missing.tsv")
    (tmp_path / "bad.tsv").write_text("a\tb\t1\nb\tc\t-1\n")
    with pytest.raises(ValueError, match="bad.tsv:2"):
        surfer.Graph(tmp_path / "bad.tsv")


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (([0], [1]), {"damping": 1}, r"damping must be in \[0, 1\)"),
        (([0], [1]), {"dangling": "nowhere"}, "dangling must be"),
        (([0], [1]), {"personalization": [0, 0]}, "all zero"),
        (([0], [1]), {"personalization": []}, "0 weights for 2 nodes"),
        (([0], [1]), {"personalization": {5: 1}}, "no node 5"),
        (([0], [1]), {"undirectd": True}, '"undirectd" is unknown'),
        (([0, 1], [1]), {}, "2 sources and 1 targets"),
        (([0], [1], [-1]), {}, "weight -1"),
        ((["a", None], ["b", "c"]), {}, "row 1: the source or target is missing"),
        ((pd.array(["a", pd.NA]), ["b", "c"]), {}, "row 1"),
        (scipy.sparse.csr_array((2, 3)), {}, "expected a square"),
        (scipy.sparse.csr_array([[0, np.nan], [1, 0]]), {}, r"\(0, 1\) is NaN"),
    ],
)
def test_invalid_input(graph: Any, options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        surfer.pagerank(graph, **options)


def test_empty_graph_and_missed_tolerance() -> None:
    assert surfer.pagerank(([], [])).top() == []
    with pytest.raises(surfer.ConvergenceError):
        surfer.pagerank(([0, 1, 2], [1, 2, 1]), tol=1e-30)


def test_personalized_queries() -> None:
    graph = surfer.Graph((["a", "b", "c"], ["b", "c", "b"]))
    first, second = graph.personalized(["a", {"b": 1, "c": 1}], top=2, tol=1e-9)
    assert first.nodes.tolist() == ["b", "c"] and first.certain == 2
    assert first.scores == pytest.approx([17 / 37, 289 / 740], abs=1e-9)
    assert second.scores == pytest.approx([0.5, 0.5], abs=1e-9) and second.certain == 0
    assert graph.personalized(["a"], exclude="neighbors")[0].nodes.tolist() == ["c"]
    assert graph.pagerank(personalization={"a": 1}).scores == pytest.approx([0.15, 17 / 37, 289 / 740], abs=1e-9)


def test_harmonic_and_sweep() -> None:
    graph = surfer.Graph(([0, 1, 2], [1, 2, 1]))
    centrality = graph.harmonic()
    assert (centrality.scores.tolist(), centrality.method) == ([0, 2, 1.5], "exact")
    sweep = graph.sweep([0.5, 0.85])
    assert sweep.scores == pytest.approx(np.array([[1 / 6, 4 / 9, 7 / 18], LASSO]), abs=1e-9)
    assert sweep.trap_mass == pytest.approx([5 / 6, 0.95])


def test_rates_make_the_chain_continuous(tmp_path: Path) -> None:
    """The queue with two servers, whose jump chain would give 3/14, 7/14 and 4/14."""
    path = tmp_path / "queue.csv"
    path.write_text("from,to,rate\n0,1,4\n1,0,3\n1,2,4\n2,1,6\n")
    queue = surfer.Graph(path)
    assert queue.stationary().probability == pytest.approx([9 / 29, 12 / 29, 8 / 29])
    assert queue.hit([2]).mean_steps[0] == pytest.approx(11 / 16)


def test_chains() -> None:
    weather = surfer.Graph((["sun", "sun", "rain"], ["sun", "rain", "sun"], [0.75, 0.25, 1]))
    assert weather.stationary().to_pandas().to_dict("list") == {
        "node": ["sun", "rain"],
        "probability": pytest.approx([0.8, 0.2]),
        "return_time": pytest.approx([1.25, 5]),
    }
    ruin = surfer.Graph(([1, 1, 2, 2], [0, 2, 1, 3]))
    assert ruin.hit([3], avoid=[0]).probability[1:3] == pytest.approx([1 / 3, 2 / 3])
    absorption = ruin.absorb({1: 1})
    assert [states.tolist() for states in absorption.classes] == [[0], [3]]
    assert (absorption.probability.tolist(), absorption.mean_steps) == (pytest.approx([2 / 3, 1 / 3]), pytest.approx(2))


@pytest.mark.parametrize("node_count", [3, 4, 200])
def test_adjacency_table_is_not_read_as_edges(node_count: int) -> None:
    labels = [f"n{i}" for i in range(node_count)] if node_count == 3 else range(node_count)
    table = pd.DataFrame(np.roll(np.eye(node_count), 1, axis=1), index=labels, columns=labels)
    with pytest.raises(ValueError, match="adjacency matrix"):
        surfer.pagerank(table)
    assert surfer.pagerank(scipy.sparse.csr_array(table.to_numpy())).scores == pytest.approx(1 / node_count)
    assert surfer.Graph(pd.DataFrame({"source": [1, 2], "target": [2, 3]})).edge_count == 2


def test_weight_none_ignores_weights(tmp_path: Path) -> None:
    table, path = pd.DataFrame({"source": ["a", "a"], "target": ["b", "c"], "weight": [1, 9]}), tmp_path / "edges.csv"
    table.to_csv(path, index=False)
    (tmp_path / "nodes.txt").write_text("a\nb\n")
    for ranking in surfer.pagerank(table, weight=None), surfer.pagerank(path, weight=None, source=1, nodes=tmp_path / "nodes.txt"):
        assert ranking.to_dict() == pytest.approx({"a": 20 / 77, "b": 57 / 154, "c": 57 / 154})


def test_errors_name_the_given_ids() -> None:
    with pytest.raises(ValueError, match="edge 'b' → 'a': weight -1"):
        surfer.Graph((["a", "b"], ["b", "a"], [1, -1]))
    with pytest.raises(ValueError, match="edge -5 → 2: weight -1"):
        surfer.Graph((np.array([-5], np.int8), np.array([2], np.int8), [-1]))
    with pytest.raises(ValueError, match=r'^table: weight "-1"'):
        surfer.Graph(pd.DataFrame({"source": ["a"], "target": ["b"], "weight": [-1]}))
    with surfer.Graph((["a", "b"], ["b", "a"], [0.5, 1])) as graph, pytest.raises(ValueError, match="out of state 'a'"):
        graph.stationary()
    with pytest.raises(ValueError, match="the graph is closed"):
        graph.pagerank()
