"""Signals, threads, fork and memory, each in a process of its own."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")


def run_script(script: str) -> str:
    prelude = "import os, signal, threading, time, numpy as np, surfer\n"
    return subprocess.run([sys.executable, "-c", prelude + script], capture_output=True, text=True, timeout=120, check=True).stdout


def test_interrupt_cancels_a_call_that_released_the_gil() -> None:
    # The search takes hours. The timer thread can run only if the GIL is released.
    output = run_script("""
graph = surfer.Graph((np.arange(2_000_000), np.arange(1, 2_000_001)))
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    graph.harmonic(method="exact")
except KeyboardInterrupt:
    print("interrupted", surfer.pagerank(([0], [0])).scores)
""")
    assert output == "interrupted [1.]\n"


def test_use_after_fork_is_an_error() -> None:
    output = run_script("""
def rank_in_child():
    if os.fork() == 0:
        try:
            print(surfer.pagerank(([0], [0])).scores, flush=True)
        except RuntimeError as error:
            print(error, flush=True)
        globals().pop("graph", None)
        os._exit(0)
    os.wait()

rank_in_child()
graph = surfer.Graph(([0], [0]))
rank_in_child()
""")
    assert output.startswith("[1.]\nsurfer cannot be used after fork")


def test_calls_leak_no_memory() -> None:
    # A leak of each call's result or graph would take 160 MB or more.
    output = run_script("""
def get_resident_megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6

edges = np.arange(2000), np.arange(2000) // 2
for i in range(11_000):
    if i == 1000:
        before = get_resident_megabytes()
    surfer.pagerank(edges, tol=0.1).top(3)
print(get_resident_megabytes() - before)
""")
    assert float(output) < 15


def test_results_outlive_their_graph_in_any_thread() -> None:
    output = run_script("""
from concurrent.futures import ThreadPoolExecutor
with surfer.Graph((np.arange(20_000), np.arange(20_000) // 2)) as graph, ThreadPoolExecutor(4) as pool:
    results = list(pool.map(lambda _: graph.pagerank().scores, range(16)))
print(all((scores == results[0]).all() and abs(scores.sum() - 1) < 1e-9 for scores in results))
""")
    assert output == "True\n"
