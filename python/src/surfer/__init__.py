"""Fast PageRank with a proved error bound, and Markov-chain analysis.

>>> import surfer
>>> surfer.pagerank((["a", "b", "c"], ["b", "c", "b"])).top(1)[0][0]
'b'
"""

from ._graph import Graph, pagerank
from ._library import ConvergenceError
from ._live import LiveGraph, Page
from ._results import Absorption, Centrality, Hitting, Ranking, Scores, Stationary, Sweep, TopNodes

__all__ = [
    "Absorption",
    "Centrality",
    "ConvergenceError",
    "Graph",
    "Hitting",
    "LiveGraph",
    "Page",
    "Ranking",
    "Scores",
    "Stationary",
    "Sweep",
    "TopNodes",
    "pagerank",
]
