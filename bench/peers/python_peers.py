"""Benchmarks the Python package, personalised queries and harmonic centrality against their peers.

    python bench/peers/python_peers.py CASE FILE

FILE has two integer ids on each line, separated by a tab if its name ends in .tsv and otherwise by a space.
CASE is one of:

    matrix    a SciPy matrix to scores at an L1 error of 1e-9, against BiCGSTAB; "igraph" adds PRPACK
    networkx  nx.pagerank at equal error, on a first and a second call
    tiny      one call on the first ten edges
    queries   the top 50 from random seeds, against igraph
    harmonic  exact harmonic centrality, against igraph and NetworKit on a sample of the nodes

Each figure is a median over interleaved rounds.
"""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.csv
import scipy.sparse
import scipy.sparse.linalg

import surfer

DAMPING = 0.85


def print_comparison(programs: dict[str, Callable[[], object]], rounds: int, scales: dict[str, float] | None = None) -> None:
    """Prints each program's seconds, times any scale, and its ratio to the first program."""
    seconds: dict[str, list[float]] = {name: [] for name in programs}
    for _ in range(rounds):
        for name, run in programs.items():
            start = time.perf_counter()
            run()
            seconds[name].append((time.perf_counter() - start) * (scales or {}).get(name, 1))
    baseline = next(iter(seconds.values()))
    for name, values in seconds.items():
        ratio = statistics.median(value / base for value, base in zip(values, baseline, strict=True))
        print(f"{name}: {statistics.median(values):.3g} s, ratio {ratio:.3g}", flush=True)


def build_igraph(matrix: Any) -> Any:
    import igraph

    return igraph.Graph(matrix.shape[0], np.column_stack(matrix.nonzero()), directed=True)


def compare_matrix(matrix: Any, with_igraph: bool = False) -> None:
    def solve_bicgstab() -> Any:
        n, degrees, transposed = matrix.shape[0], np.diff(matrix.indptr), matrix.T
        shares = np.divide(DAMPING, degrees, out=np.zeros(n), where=degrees > 0)
        operator = scipy.sparse.linalg.LinearOperator((n, n), lambda x: x - transposed @ (x * shares), dtype=float)
        x, _ = scipy.sparse.linalg.bicgstab(operator, np.full(n, 1 / n), np.full(n, 1 / n), rtol=1e-8)
        errors.append(np.abs(x / x.sum() - reference).sum())

    reference, errors = surfer.pagerank(matrix, tol=1e-12).scores, []
    programs = {"surfer": lambda: surfer.pagerank(matrix, tol=5e-10), "scipy": solve_bicgstab}
    if with_igraph:
        programs["igraph, with building"] = lambda: build_igraph(matrix).pagerank()
    print_comparison(programs, 5 if matrix.nnz < 10**7 else 2)
    print(f"SciPy's true L1 error: {errors[0]:.1e}")


def compare_networkx(matrix: Any) -> None:
    import networkx as nx

    warnings.simplefilter("ignore")  # NetworkX warns of each use of its cache
    graph = nx.DiGraph(np.column_stack(matrix.nonzero()).tolist())

    def rank_first_time() -> None:
        graph.__networkx_cache__.clear()
        nx.pagerank(graph, tol=5e-10, max_iter=1000, backend="surfer")

    programs = {
        "surfer, first call": rank_first_time,
        "surfer, second call": lambda: nx.pagerank(graph, tol=5e-10, max_iter=1000, backend="surfer"),
        "networkx": lambda: nx.pagerank(graph, tol=1e-9 * (1 - DAMPING) / DAMPING / len(graph), max_iter=1000),
    }
    print_comparison(programs, 2)


def compare_tiny(matrix: Any) -> None:
    edges = tuple(ids[:10].copy() for ids in matrix[:100].nonzero())
    print_comparison({"surfer": lambda: surfer.pagerank(edges)}, 10_000)


def compare_queries(matrix: Any) -> None:
    graph, peer = surfer.Graph(matrix), build_igraph(matrix)
    seeds = np.random.default_rng(1).integers(matrix.shape[0], size=2000).tolist()
    graph.personalized(seeds[:1])
    programs = {
        "surfer, each query": lambda: graph.personalized(seeds),
        "igraph, each query": lambda: [peer.personalized_pagerank(reset_vertices=seed) for seed in seeds[:8]],
    }
    print_comparison(programs, 2, dict(zip(programs, [1 / len(seeds), 1 / 8], strict=True)))


def compare_harmonic(matrix: Any) -> None:
    import networkit

    n, sample_size, rows, columns = matrix.shape[0], 500, *matrix.nonzero()
    graph, peer = surfer.Graph(matrix), build_igraph(matrix)
    sample = np.random.default_rng(1).integers(n, size=sample_size).tolist()
    reversed_graph = networkit.GraphFromCoo((columns.astype(np.uint64), rows.astype(np.uint64)), n, False, True)

    def search_networkit() -> None:
        """HarmonicCloseness runs one such search for each node, on every thread."""
        for node in sample:
            networkit.distance.BFS(reversed_graph, node, storePaths=False).run()

    programs = {
        "surfer": lambda: graph.harmonic(method="exact"),
        "igraph": lambda: peer.harmonic_centrality(sample, mode="in"),
        "networkit": search_networkit,
    }
    print_comparison(programs, 3, {"igraph": n / sample_size, "networkit": n / sample_size / networkit.getMaxNumberOfThreads()})


def main() -> None:
    case, path = sys.argv[1:]
    parse_options = pyarrow.csv.ParseOptions(delimiter="\t" if path.endswith(".tsv") else " ")
    table = pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(column_names=["source", "target"]), parse_options)
    sources, targets = (column.to_numpy().astype(np.int32) for column in table.columns)
    n = int(max(sources.max(), targets.max())) + 1
    matrix = scipy.sparse.csr_matrix((np.ones(len(sources)), (sources, targets)), shape=(n, n))
    cases: dict[str, Callable[[Any], None]] = {
        "matrix": compare_matrix,
        "igraph": lambda matrix: compare_matrix(matrix, with_igraph=True),
        "networkx": compare_networkx,
        "tiny": compare_tiny,
        "queries": compare_queries,
        "harmonic": compare_harmonic,
    }
    cases[case](matrix)


if __name__ == "__main__":
    main()
