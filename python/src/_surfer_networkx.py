"""The metadata that every import of NetworkX loads. It is outside the package, so that it imports no NumPy."""

from typing import Any


def get_info() -> dict[str, Any]:
    """Describes the backend to NetworkX."""
    return {
        "backend_name": "surfer",
        "project": "surfer",
        "package": "surfer",
        "short_summary": "Parallel PageRank with a proved error bound, and exact harmonic centrality.",
        "functions": {"pagerank": {}, "harmonic_centrality": {}},
    }
