"""PageRank of a changing graph, and the frontier of a crawler."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ._library import Handle, call


class Page(NamedTuple):
    """A page with its score at the latest refresh."""

    name: str
    score: float
    fetched: bool


def _list_pages(pages: Iterable[str]) -> list[str]:
    if isinstance(pages, str):
        raise TypeError("expected a list of pages: write [page] for one")
    return list(pages)


class LiveGraph:
    """A graph of pages that any number of threads edit, and a frontier ordered by its PageRank.

    Scores change only at refresh. Durations are in seconds, and a limit of 0 means none.
    max_claims, delay and budget apply to each host. A claim expires after lease_duration,
    and a page is due again recrawl_interval after its fetch. path is a file from save.
    """

    def __init__(
        self,
        damping: float = 0.85,
        *,
        tol: float = 1e-6,
        max_claims: int = 0,
        delay: float = 0,
        budget: int = 0,
        lease_duration: float = 0,
        recrawl_interval: float = 0,
        threads: int = 0,
        path: str | os.PathLike[str] = "",
    ) -> None:
        arguments = {"damping": damping, "tol": tol, "threads": threads, "path": path}
        arguments |= {"max_claims": max_claims, "delay": delay, "budget": budget}
        arguments |= {"lease_duration": lease_duration, "recrawl_interval": recrawl_interval}
        self._handle = Handle(call("live.new", None, arguments)[0])

    def _call(self, method: str, **arguments: object) -> Any:
        return call(method, self._handle, arguments, quick=True)[0]

    def add(self, pages: Iterable[str]) -> None:
        """Adds unfetched pages, such as the start pages of a crawl."""
        self._call("live.edit", action="add", pages=_list_pages(pages))

    def set_links(self, page: str, links: Iterable[str], weights: Iterable[float] | None = None) -> None:
        """Marks page as fetched, replaces its links, and ends any claim on it."""
        self._call("live.edit", action="set_links", page=page, pages=_list_pages(links), weights=None if weights is None else list(weights))

    def merge(self, page: str, target: str) -> None:
        """Records that page redirects to target."""
        self._call("live.edit", action="merge", page=page, pages=[target])

    def remove(self, page: str) -> bool:
        """Deletes page and the links to it, and reports whether it existed."""
        return bool(self._call("live.edit", action="remove", page=page))

    def set_seeds(self, weights: Mapping[str, float]) -> None:
        """Personalises the ranking. With no seeds, the teleport vector is uniform."""
        self._call("live.edit", action="set_seeds", seeds=dict(weights))

    def set_host_policy(self, host: str, *, max_claims: int = 0, delay: float = 0, budget: int = 0) -> None:
        """Replaces the limits of one host, for example with the crawl delay of its robots.txt."""
        self._call("live.set_host_policy", host=host, max_claims=max_claims, delay=delay, budget=budget)

    def refresh(self) -> float:
        """Updates the scores and the frontier, and returns the proved total-variation error bound."""
        return float(call("live.refresh", self._handle, {})[0])

    def _list(self, source: str, count: int) -> list[Page]:
        return [Page(page["Name"], page["Score"], page["Fetched"]) for page in self._call("live.list", source=source, count=count)]

    def claim(self, count: int = 1) -> list[Page]:
        """Returns the best pages to fetch now. End each claim with set_links, merge, remove, release, retry or requeue."""
        return self._list("claim", count)

    def top(self, count: int = 10) -> list[Page]:
        """Returns the pages of highest score."""
        return self._list("top", count)

    def frontier(self, count: int = 10) -> list[Page]:
        """Returns the unfetched pages of highest score, without claiming them."""
        return self._list("frontier", count)

    def get_score(self, page: str) -> float | None:
        """Returns the score of page, or None if it was unknown at the latest refresh."""
        score: float | None = call("live.score", self._handle, page, quick=True)[0]
        return score

    def release(self, page: str) -> None:
        """Ends the claim on a page that was not requested."""
        self._call("live.schedule", action="release", page=page)

    def retry(self, page: str, delay: float = 0) -> int:
        """Records a failed fetch, makes page due after delay, and returns its count of failed attempts."""
        return int(self._call("live.schedule", action="retry", page=page, delay=delay))

    def requeue(self, page: str, delay: float = 0) -> bool:
        """Makes page due after delay with its links intact, and reports whether it exists."""
        return bool(self._call("live.schedule", action="requeue", page=page, delay=delay))

    def has_work(self) -> bool:
        """Reports whether any page is claimed, delayed or queued, as of the latest refresh."""
        return any(self._call("live.stats").values())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Atomically writes the graph and the frontier to path."""
        call("live.save", self._handle, path)
