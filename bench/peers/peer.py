"""Runs one Python peer for the benchmark in this directory.

The first line of input is a job. The peer loads the graph and answers with the
time it took; each later line asks for a solve. worker.go defines the messages.
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike, NDArray

# Each peer imports its own library, so that no other counts in its peak memory.
if TYPE_CHECKING:
    import scipy.sparse

Vector = NDArray[np.float64]
GetScores = Callable[[], ArrayLike]
Step = Callable[[int, GetScores], None]

job = json.loads(sys.stdin.readline())
graph, alpha, now = job["Graph"], job["Damping"], time.perf_counter
pa.set_cpu_count(job["Threads"])


def parse_edges() -> pa.Table:
    """Returns the edge list as an Arrow table."""
    kind = {"dense": pa.int32(), "integer": pa.uint64(), "text": pa.string()}[graph["IDs"]]
    types = {"s": kind, "d": kind} | ({"w": pa.float64()} if graph["Weighted"] else {})

    def read_file(path: str) -> pa.Table:
        return pa.csv.read_csv(
            path,
            pa.csv.ReadOptions(column_names=list(types), block_size=4 << 20, skip_rows=graph["SkipLines"]),
            pa.csv.ParseOptions(delimiter=graph["Separator"]),
            pa.csv.ConvertOptions(column_types=types),
        )

    with ThreadPoolExecutor(job["Threads"]) as pool:
        return pa.concat_tables(pool.map(read_file, job["Files"]))


class Edges:
    """Edges between nodes numbered from 0, with the names if those differ."""

    def __init__(self, table: pa.Table) -> None:
        self.names = None
        self.w = table["w"].to_numpy() if graph["Weighted"] else None
        if graph["IDs"] == "dense":
            self.s, self.d = table["s"].to_numpy(), table["d"].to_numpy()
            self.n = int(max(self.s.max(), self.d.max())) + 1
            return
        coded = pa.chunked_array(table["s"].chunks + table["d"].chunks).dictionary_encode()
        self.names = coded.chunks[-1].dictionary
        ends = np.concatenate([chunk.indices.to_numpy() for chunk in coded.chunks])
        self.s, self.d, self.n = ends[: len(table)], ends[len(table) :], len(self.names)

    def build_matrix(self, rows: NDArray[np.int32], columns: NDArray[np.int32]) -> "scipy.sparse.csr_matrix":
        import scipy.sparse

        weights = np.ones(len(rows)) if self.w is None else self.w
        return scipy.sparse.csr_matrix((weights, (rows, columns)), shape=(self.n, self.n))


def make_teleport(n: int, seed: int | None) -> Vector:
    return np.full(n, 1 / n) if seed is None else np.eye(1, n, seed)[0]


def compute_edge_shares(out: Vector) -> Vector:
    return np.divide(alpha, out, out=np.zeros(len(out)), where=out > 0)


# A peer is built from Edges. If it is stepwise, solve calls step(passes, scores)
# after each pass; otherwise it returns the scores after the passes it is given.


class SciPy:
    stepwise = True

    def __init__(self, edges: Edges) -> None:
        self.a = edges.build_matrix(edges.s, edges.d)
        self.plain = edges.w is None and self.a.nnz == len(edges.s)

    def solve(self, seed: int | None, step: Step) -> None:
        from scipy.sparse import linalg

        n, transposed, products = self.a.shape[0], self.a.T, 0
        share = compute_edge_shares(np.diff(self.a.indptr) if self.plain else self.a @ np.ones(n))

        def apply_operator(x: Vector) -> Vector:
            nonlocal products
            products += 1
            return x - transposed @ (x * share)

        def report_iterate(x: Vector) -> None:
            step(products, lambda: x)

        v = make_teleport(n, seed)
        operator = linalg.LinearOperator((n, n), apply_operator, dtype=float)
        x = v.copy()
        for _ in range(20):  # BiCGSTAB can break down, and then restarts from its last iterate
            x, status = linalg.bicgstab(operator, v, x, rtol=1e-15, maxiter=500, callback=report_iterate)
            report_iterate(x)
            if status >= 0:
                return


class GraphBLAS:
    stepwise = True

    def __init__(self, edges: Edges) -> None:
        import graphblas

        graphblas.ss.config["nthreads"] = job["Threads"]
        t = edges.build_matrix(edges.d, edges.s)
        plain = edges.w is None and t.nnz == len(edges.s)
        self.t = graphblas.Matrix.from_csr(t.indptr, t.indices, 1.0 if plain else t.data, ncols=edges.n)
        self.product = graphblas.semiring.plus_second if plain else graphblas.semiring.plus_times
        self.out = np.bincount(edges.s, edges.w, edges.n).astype(float)

    def solve(self, seed: int | None, step: Step) -> None:
        import graphblas

        full, binary, n = graphblas.Vector.from_dense, graphblas.binary, len(self.out)
        x, out, share = full(make_teleport(n, seed)), full(self.out), full(compute_edge_shares(self.out))
        contributions = x.dup()
        for passes in range(1, 100_000):
            contributions << x.ewise_mult(share, binary.times)
            teleport_mass = 1 - contributions.inner(out).new().value
            x[:] << (teleport_mass / n if seed is None else 0.0)
            if seed is not None:
                x[seed] << teleport_mass
            x(binary.plus) << self.t.mxv(contributions, self.product)
            step(passes, x.to_dense)


class NetworKit:
    stepwise = False

    def __init__(self, edges: Edges) -> None:
        import networkit

        networkit.setNumberOfThreads(job["Threads"])
        ends = edges.s.astype(np.uint64), edges.d.astype(np.uint64)
        weighted = edges.w is not None
        self.g = networkit.GraphFromCoo((np.array(edges.w), ends) if weighted else ends, edges.n, weighted, True)

    def solve(self, seed: int | None, passes: int) -> GetScores:
        from networkit import centrality as kit

        run = kit.PageRank(self.g, alpha, 0, distributeSinks=kit.SinkHandling.DistributeSinks)
        run.norm, run.maxIterations = kit.Norm.L1_NORM, passes
        return run.run().scores


class Igraph:
    stepwise = False

    def __init__(self, edges: Edges | None) -> None:
        import igraph

        self.weights = None if edges is None or edges.w is None else edges.w.tolist()
        if edges is None:
            self.g = igraph.Graph.Read_Edgelist(job["Files"][0])
        else:
            self.g = igraph.Graph(edges.n, np.column_stack([edges.s, edges.d]), directed=True)

    def solve(self, seed: int | None, passes: int) -> GetScores:
        scores = self.g.personalized_pagerank(damping=alpha, reset_vertices=seed, weights=self.weights)
        return lambda: scores


Peer = SciPy | GraphBLAS | NetworKit | Igraph


class Request(TypedDict):
    Passes: list[int]
    Until: float


class Finished(Exception):
    """Ends a stepwise solve."""


class Solve:
    """Times the solves of one request. The clock stops while an error is measured."""

    def __init__(self, request: Request, reference: Vector | float) -> None:
        self.pass_counts, self.until, self.reference = request["Passes"], request["Until"], reference
        self.points, self.start = [], now()

    def record(self, passes: int, scores: GetScores) -> None:
        elapsed = now() - self.start
        x = np.asarray(scores())  # handing the vector to Python is not counted
        scaling = now()
        self.scores = x / x.sum()
        seconds = elapsed + now() - scaling
        error = np.nan_to_num(np.abs(self.scores - self.reference).sum(), nan=2, posinf=2)
        self.points.append({"Passes": passes, "Seconds": seconds, "Error": float(error)})
        self.start = now() - elapsed

    def step(self, passes: int, scores: GetScores) -> None:
        if not self.pass_counts or passes in self.pass_counts:
            self.record(passes, scores)
        if passes >= max(self.pass_counts) if self.pass_counts else self.points[-1]["Error"] <= self.until:
            raise Finished

    def run(self, peer: Peer, seed: int | None) -> None:
        if peer.stepwise:
            with contextlib.suppress(Finished):
                peer.solve(seed, self.step)
            return
        for passes in self.pass_counts:
            self.start = now()
            self.record(passes, peer.solve(seed, passes))


def write_top(scores: Vector, names: pa.Array | None) -> float:
    """Returns the seconds that writing the top nodes takes."""
    start, k = now(), job["Top"]
    top_nodes = np.argpartition(-scores, k)[:k] if 0 < k < len(scores) else slice(None)
    order = np.arange(len(scores))[top_nodes][np.argsort(-scores[top_nodes])]
    pa.csv.write_csv(pa.table({"node": order if names is None else names.take(order), "score": scores[order]}), job["Output"])
    return now() - start


def warm_up(kind: type[Peer]) -> None:
    """Runs a peer on two edges, so that no import or first call is timed."""
    ends = pa.array([0, 1], pa.int32())
    peer, run = kind(Edges(pa.table({"s": ends, "d": ends[::-1], "w": [1.0, 2.0]}))), Solve({"Passes": [1], "Until": 0}, 0)
    run.run(peer, None)
    write_top(np.ones(2), None)


def send_response(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def main() -> None:
    if job["Peer"] == "parse":
        start = now()
        parse_edges()
        return send_response(Parse=now() - start)
    kind = {"scipy": SciPy, "graphblas": GraphBLAS, "networkit": NetworKit, "igraph": Igraph}[job["Peer"]]
    warm_up(kind)

    start = now()
    table = None if kind is Igraph and graph["Bare"] else parse_edges()
    parsed = now()
    edges = None if table is None else Edges(table)
    del table
    peer, names = kind(edges), edges and edges.names
    built = now()
    del edges
    send_response(Parse=0 if kind is Igraph and graph["Bare"] else parsed - start, Load=built - start, Stepwise=kind.stepwise)

    reference, seed = np.fromfile(job["Reference"]), job["From"] or None
    if names is not None:
        with open(job["Names"], "rb") as f:
            known = pa.array(f.read().decode().split("\n")[:-1])
        reference = reference[pc.index_in(names.cast(pa.string()), known).to_numpy()]
    if seed is not None:
        seed = int(seed) if names is None else pc.index(names.cast(pa.string()), seed).as_py()

    for line in sys.stdin:
        run = Solve(json.loads(line), reference)
        run.run(peer, seed)
        send_response(Points=run.points, Top=write_top(run.scores, names))


main()
