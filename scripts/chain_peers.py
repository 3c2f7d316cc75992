#!/usr/bin/env python3
"""Time `surfer chain` beside SciPy, deeptime and QuantEcon.

    chain_peers.py SURFER WORK_DIRECTORY path grid random small web-38500 --crawl cnr-2000.txt
    chain_peers.py SURFER WORK_DIRECTORY --classes rmat22.txt web22.txt

Requires numpy, scipy and pyarrow; the solvers deeptime and quantecon require those
packages. The chain web-N is `surfer generate web --nodes N`, read with --undirected.
Every solver starts from a chain in memory: a peer from its CSR matrix of
probabilities, Surfer from its built graph (`seconds.solve` in the report). Each
round runs Surfer and then each peer, and the medians are printed. Errors are
measured against Surfer at --tol 1e-8. An iterative peer is timed at the loosest
tolerance that reaches a true error of 1e-6. A peer that exceeds --timeout is
killed, and not run again.
"""

import argparse
import dataclasses
import importlib
import json
import multiprocessing
import pathlib
import statistics
import subprocess
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

MAX_ERROR = 1e-6
PEER_TOLERANCES = [10.0**-exponent for exponent in range(2, 14)]
IMPORT_TIMEOUT_SECONDS = 60

Vector = NDArray[np.float64]
LinearSolver = Callable[[sp.spmatrix, Vector, float], Vector]
ChainSolver = Callable[[sp.csr_matrix, str, float], Vector]


@dataclasses.dataclass(frozen=True)
class Peer:
    """A solver, the tolerances to try, and the problems and chains that it supports."""

    solve: ChainSolver
    tolerances: Sequence[float] = (0.0,)
    problems: Sequence[str] = ("stationary", "time", "probability")
    chain_prefix: str = ""
    requires_warm_up: bool = False


@dataclasses.dataclass(frozen=True)
class Measurement:
    """The duration and true error of one solve."""

    seconds: float
    error: float


def read_graph(path: str | pathlib.Path) -> sp.csr_matrix:
    """Return the adjacency matrix of an edge list with integer ids."""
    with open(path) as file:
        comment_count, first_row = next((index, line) for index, line in enumerate(file) if not line.startswith("#"))
    edges = pa.csv.read_csv(
        path,
        pa.csv.ReadOptions(column_names=["source", "target"], skip_rows=comment_count),
        pa.csv.ParseOptions(delimiter="\t" if "\t" in first_row else " "),
        pa.csv.ConvertOptions(column_types={"source": pa.int32(), "target": pa.int32()}),
    )
    sources, targets = edges["source"].to_numpy(), edges["target"].to_numpy()
    node_count = max(sources.max(), targets.max()) + 1
    return sp.csr_matrix((np.ones(len(sources)), (sources, targets)), shape=(node_count, node_count))


def get_chain_path(arguments: argparse.Namespace, chain_name: str) -> pathlib.Path:
    """Return the edge list of a benchmark chain."""
    return pathlib.Path(arguments.work_directory, f"{chain_name}-seed-{arguments.seed}.tsv")


def build_weights(arguments: argparse.Namespace, chain_name: str) -> sp.csr_matrix:
    """Return the weight matrix of a benchmark chain."""
    random = np.random.default_rng(arguments.seed)
    if chain_name == "crawl":
        weights = read_graph(arguments.crawl)
        _, component_of = connected_components(weights, connection="strong")
        in_largest = component_of == np.bincount(component_of).argmax()
        return weights[in_largest][:, in_largest]
    if chain_name.startswith("web-"):
        path = get_chain_path(arguments, chain_name)
        command = [arguments.surfer, "generate", "web", "--nodes", chain_name.removeprefix("web-"), "--seed", str(arguments.seed)]
        subprocess.run([*command, "--quiet", "-o", path], check=True)
        weights = read_graph(path)
        return (weights + weights.T - sp.diags(weights.diagonal())).tocsr()  # a self-loop counts once
    if chain_name == "path":  # the fair walk
        return sp.diags([np.ones(999_999)] * 2, [-1, 1]).tocsr()
    if chain_name == "grid":  # random weights, so not reversible
        line = sp.diags([np.ones(499)] * 2, [-1, 1])
        weights = sp.kronsum(line, line).tocsr()
        weights.eliminate_zeros()
        weights.data = random.integers(500, 1500, weights.nnz).astype(float)
        return weights
    size = {"random": 1_000_000, "small": 5000}[chain_name]  # a ring, and four random edges for each state
    sources = np.tile(np.arange(size), 5)
    targets = np.concatenate([(np.arange(size) + 1) % size, random.integers(0, size, 4 * size)])
    return sp.csr_matrix((random.integers(100, 1100, 5 * size).astype(float), (sources, targets)), shape=(size, size))


def build_system(transitions: sp.csr_matrix, problem: str) -> tuple[sp.spmatrix, Vector]:
    """Return A and b with state 0 removed, and for the problem "probability" the last state too."""
    inner = slice(1, -1 if problem == "probability" else None)
    block = transitions[inner, inner]
    matrix = sp.identity(block.shape[0], format="csr") - block
    if problem == "stationary":
        return matrix.T, transitions[0, inner].toarray().ravel()
    return matrix, np.ones(block.shape[0]) if problem == "time" else transitions[inner, 0].toarray().ravel()


def wrap_linear_solver(solve: LinearSolver) -> ChainSolver:
    """Return the chain solver that applies solve to the result of build_system."""

    def solve_chain(transitions: sp.csr_matrix, problem: str, tolerance: float) -> Vector:
        solution = solve(*build_system(transitions, problem), tolerance)
        return np.append(1, solution) / (1 + solution.sum()) if problem == "stationary" else solution

    return solve_chain


def solve_with_symmetric_lu(matrix: sp.spmatrix, right_side: Vector, _tolerance: float) -> Vector:
    """Solve with SuperLU in its fastest mode for a diagonally dominant matrix."""
    is_csc = matrix.format == "csc"
    factors = sla.splu(matrix if is_csc else matrix.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve(right_side, "N" if is_csc else "T")


def solve_tridiagonal(matrix: sp.spmatrix, right_side: Vector, _tolerance: float) -> Vector:
    """Solve with LAPACK's banded solver."""
    bands = [np.append(0, matrix.diagonal(1)), matrix.diagonal(), np.append(matrix.diagonal(-1), 0)]
    return scipy.linalg.solve_banded((1, 1), np.array(bands), right_side)


def solve_with_bicgstab(matrix: sp.spmatrix, right_side: Vector, tolerance: float) -> Vector:
    """Solve with BiCGSTAB, to a relative residual of tolerance."""
    return sla.bicgstab(matrix, right_side, x0=np.ones(len(right_side)), rtol=tolerance, maxiter=10**6)[0]


def solve_with_cg(transitions: sp.csr_matrix, problem: str, tolerance: float) -> Vector:
    """Solve an undirected chain with conjugate gradients, scaled by the degrees (Jacobi preconditioning)."""
    matrix, right_side = build_system(transitions, problem)
    scale = np.sqrt(transitions.degrees[1 : 1 + len(right_side)])
    symmetric = sp.diags(scale) @ matrix @ sp.diags(1 / scale)
    return sla.cg(symmetric, scale * right_side, rtol=tolerance, maxiter=10**6)[0] / scale


def solve_with_arpack(transitions: sp.csr_matrix, _problem: str, tolerance: float) -> Vector:
    """Return the leading left eigenvector, scaled to sum to 1."""
    vector = sla.eigs(transitions.T, 1, tol=tolerance, ncv=8, v0=np.ones(transitions.shape[0]))[1].real.ravel()
    return vector / vector.sum()


def solve_with_power_loop(transitions: sp.csr_matrix, _problem: str, tolerance: float) -> Vector:
    """Multiply the uniform distribution until the L1 step is below tolerance."""
    current, transposed = np.full(transitions.shape[0], 1 / transitions.shape[0]), transitions.T
    while True:
        current, previous = transposed @ current, current
        if np.abs(current - previous).sum() < tolerance:
            return current


def solve_with_deeptime(transitions: sp.csr_matrix, problem: str, _tolerance: float) -> Vector:
    """Solve with deeptime's function for problem."""
    analysis = importlib.import_module("deeptime.markov.tools.analysis")
    if problem == "stationary":
        return analysis.stationary_distribution(transitions, check_inputs=False)
    if problem == "time":
        return analysis.mfpt(transitions, 0)[1:]
    return analysis.committor(transitions, [transitions.shape[0] - 1], [0])[1:-1]


def solve_with_quantecon(transitions: sp.csr_matrix, _problem: str, _tolerance: float) -> Vector:
    """Return QuantEcon's stationary distribution."""
    return importlib.import_module("quantecon").MarkovChain(transitions).stationary_distributions[0]


PEERS = {
    "spsolve": Peer(wrap_linear_solver(lambda matrix, right_side, _: sla.spsolve(matrix, right_side))),
    "splu": Peer(wrap_linear_solver(solve_with_symmetric_lu)),
    "bicgstab": Peer(wrap_linear_solver(solve_with_bicgstab), PEER_TOLERANCES),
    "cg": Peer(solve_with_cg, PEER_TOLERANCES, ["time", "probability"], "web-"),
    "eigs": Peer(solve_with_arpack, PEER_TOLERANCES, ["stationary"]),
    "deeptime": Peer(solve_with_deeptime, requires_warm_up=True),
    "quantecon": Peer(solve_with_quantecon, problems=["stationary"], chain_prefix="small", requires_warm_up=True),
    "power-loop": Peer(solve_with_power_loop, PEER_TOLERANCES, ["stationary"]),
    "solve_banded": Peer(wrap_linear_solver(solve_tridiagonal), chain_prefix="path"),
}


def compute_error(actual: Vector, expected: Vector, problem: str) -> float:
    """Return the error in the norm that Surfer's --tol uses for problem."""
    difference = np.abs(actual - expected)
    if problem == "stationary":
        return float(difference.sum() / 2)
    return float((difference / np.maximum(expected, 1)).max())


def measure_peer(
    peer: Peer, transitions: sp.csr_matrix, problem: str, tolerance: float, expected: Vector, timeout: float
) -> Measurement | None:
    """Run one solve in a child process. Return None if it exceeds timeout seconds."""
    receiver, sender = multiprocessing.Pipe(False)

    def run_child() -> None:
        warnings.simplefilter("ignore")
        if peer.requires_warm_up:  # import and compile before the timer starts
            peer.solve(sp.csr_matrix(np.full((30, 30), 1 / 30)), problem, tolerance)
        sender.send(None)
        start_time = time.perf_counter()
        actual = peer.solve(transitions, problem, tolerance)
        sender.send(Measurement(time.perf_counter() - start_time, compute_error(actual, expected, problem)))

    process = multiprocessing.get_context("fork").Process(target=run_child)
    process.start()
    has_result = receiver.poll(IMPORT_TIMEOUT_SECONDS) and receiver.recv() is None and receiver.poll(timeout)
    measurement = receiver.recv() if has_result else None
    process.kill()
    process.join()
    return measurement


def run_surfer(arguments: argparse.Namespace, *command: str) -> dict[str, Any]:
    """Run a chain command with its output in output.tsv, and return its report."""
    report_path, output_path = arguments.work_directory / "report.json", arguments.work_directory / "output.tsv"
    subprocess.run([arguments.surfer, "chain", *command, "--quiet", "--report", report_path, "-o", output_path], check=True)
    return json.loads(report_path.read_text())


def compare_problem(
    arguments: argparse.Namespace, chain_name: str, states: NDArray[np.intp], transitions: sp.csr_matrix, problem: str
) -> None:
    """Print the median times of Surfer and of each peer for one problem. The rows of transitions are states."""
    path = str(get_chain_path(arguments, chain_name))
    command, column, rows = {
        "stationary": (["stationary", path], "probability", slice(None)),
        "time": (["hit", path, "--to", "0"], "mean_steps", slice(1, None)),
        "probability": (["hit", path, "--to", "0", "--avoid", str(states[-1])], "probability", slice(1, -1)),
    }[problem]
    if chain_name.startswith("web-"):
        command += ["--undirected", "--dense-ids"]
    run_surfer(arguments, *command, "--tol", "1e-8")
    output = pa.csv.read_csv(arguments.work_directory / "output.tsv", parse_options=pa.csv.ParseOptions(delimiter="\t"))
    expected = output[column].to_numpy()[states][rows]
    names = [name for name in arguments.peers if problem in PEERS[name].problems and chain_name.startswith(PEERS[name].chain_prefix)]
    tolerances = {name: PEERS[name].tolerances for name in names}
    measurements: dict[str, list[Measurement]] = {name: [] for name in names}
    reports = []
    for _ in range(arguments.rounds):
        reports.append(run_surfer(arguments, *command))
        for name in names:
            measurement = None
            for tolerance in tolerances[name]:
                measurement = measure_peer(PEERS[name], transitions, problem, tolerance, expected, arguments.timeout)
                if measurement is None or measurement.error <= MAX_ERROR:
                    break
            tolerances[name] = [tolerance] if measurement else []
            measurements[name] += [measurement] if measurement else []
    surfer_seconds = statistics.median(report["seconds"]["solve"] for report in reports)
    print(f"{chain_name} {problem}: surfer {surfer_seconds:.3f} s, {reports[-1]['accuracy']}", flush=True)
    for name, results in measurements.items():
        if not results:
            print(f"  {name:13}over {arguments.timeout} s")
            continue
        seconds = statistics.median(result.seconds for result in results)
        suffix = "" if results[-1].error <= MAX_ERROR else ", above the tolerance"
        print(f"  {name:13}{seconds:.3f} s  {seconds / surfer_seconds:6.2f}x  error {results[-1].error:.1e}{suffix}", flush=True)


def compare_chain(arguments: argparse.Namespace, chain_name: str) -> None:
    """Write a chain to the work directory, unless it is there, and compare each problem on it."""
    weights, path = build_weights(arguments, chain_name), get_chain_path(arguments, chain_name)
    if not path.exists():
        edges = weights.tocoo()
        table = pa.table({"source": edges.row, "target": edges.col, "weight": edges.data.astype(np.int64)})
        pa.csv.write_csv(table, path, pa.csv.WriteOptions(include_header=False, delimiter="\t"))
    # A peer gets only the class of state 0, since any other would make its system singular.
    _, component_of = connected_components(weights, connection="strong")
    states = np.flatnonzero(component_of == component_of[0])
    weights = weights[states][:, states]
    degrees = np.asarray(weights.sum(axis=1)).ravel()
    transitions = (sp.diags(1 / degrees) @ weights).tocsr()
    transitions.sort_indices()
    transitions.degrees = degrees  # for solve_with_cg
    for problem in arguments.problems:
        compare_problem(arguments, chain_name, states, transitions, problem)


def compare_classes(arguments: argparse.Namespace, path: str) -> None:
    """Print the median times of Surfer and SciPy for the strong components of an edge list."""
    adjacency, surfer_times, scipy_times = read_graph(path), [], []
    for _ in range(arguments.rounds):
        report = run_surfer(arguments, "summary", path, "--dense-ids")
        surfer_times.append(report["seconds"]["solve"])
        start_time = time.perf_counter()
        class_count, _ = connected_components(adjacency, connection="strong")
        scipy_times.append(time.perf_counter() - start_time)
        if class_count != report["classes"]:
            raise ValueError(f"{path}: SciPy found {class_count} classes, and Surfer {report['classes']}")
    surfer_seconds, scipy_seconds = statistics.median(surfer_times), statistics.median(scipy_times)
    print(f"{path}: surfer {surfer_seconds:.3f} s, SciPy {scipy_seconds:.3f} s, {scipy_seconds / surfer_seconds:.2f}x")


def main() -> None:
    """Run the comparisons that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("surfer", help="the path of the surfer executable")
    parser.add_argument("work_directory", type=pathlib.Path, help="the directory for generated chains and outputs")
    parser.add_argument("chains", nargs="*", help="any of path, grid, random, small and web-N")
    parser.add_argument("--crawl", help="an edge list, whose largest strong component is a further chain")
    parser.add_argument("--classes", nargs="+", default=[], help="edge lists whose classes to find")
    parser.add_argument("--problems", nargs="+", default=Peer.problems, choices=Peer.problems)
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--seed", type=int, default=1, help="the seed of the generated chains")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=20, help="the limit in seconds on one solve of a peer")
    arguments = parser.parse_intermixed_args()
    arguments.work_directory.mkdir(parents=True, exist_ok=True)
    for path in arguments.classes:
        compare_classes(arguments, path)
    for chain_name in arguments.chains + (["crawl"] if arguments.crawl else []):
        compare_chain(arguments, chain_name)


if __name__ == "__main__":
    main()
