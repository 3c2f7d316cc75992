"""LiveGraph, and the Scrapy example against loopback servers."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import surfer


def test_scores_claims_and_saving(tmp_path: Path) -> None:
    graph = surfer.LiveGraph(tol=1e-10, max_claims=1)
    graph.set_links("http://a.example/", ["http://a.example/old", "http://a.example/y", "http://b.example/"], weights=[3, 2, 1])
    graph.merge("http://a.example/old", "http://a.example/x")
    assert graph.refresh() <= 1e-10
    assert graph.get_score("http://a.example/x") == pytest.approx((1 + 0.85 / 2) / 4.85, abs=1e-10)
    assert graph.get_score("http://c.example/") is None
    assert [page.name for page in graph.claim(5)] == ["http://a.example/x", "http://b.example/"]
    assert graph.retry("http://a.example/x", delay=3600) == 1
    graph.save(tmp_path / "crawl.live")
    restored = surfer.LiveGraph(path=tmp_path / "crawl.live")
    assert [page.name for page in restored.claim(5)] == ["http://a.example/y", "http://b.example/"]
    assert restored.has_work() and restored.top(1)[0].name == "http://a.example/x"
    with pytest.raises(ValueError, match="damping"):
        surfer.LiveGraph(damping=2)


@pytest.fixture
def sites() -> Iterator[tuple[str, str]]:
    """Two sites. Breadth first, /low comes before /high, which has more links."""
    pages: dict[str, list[str]] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = f"http://{self.headers['Host']}{self.path}"
            body = "".join(f'<a href="{link}">link</a>' for link in pages.get(url, []))
            self.send_response(301 if self.path == "/moved" else 200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Location", "/high")
            self.end_headers()
            self.wfile.write(b"User-agent: *\nDisallow: /private\n" if self.path == "/robots.txt" else body.encode())

        def log_message(self, *_: object) -> None:
            pass

    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
    first, second = (f"http://127.0.0.1:{server.server_port}" for server in servers)
    pages[first + "/"] = ["/low", "/private", "/moved", second + "/high"]
    pages[second + "/"] = ["/high"]
    for server in servers:
        threading.Thread(target=server.serve_forever, daemon=True).start()
    yield first, second
    for server in servers:
        server.shutdown()
        server.server_close()


def test_scrapy_example_crawls_best_first(sites: tuple[str, str], tmp_path: Path) -> None:
    first, second = sites
    spider = Path(__file__).parent.parent / "examples" / "best_first_spider.py"
    arguments = ["-a", f"start={first}/,{second}/", "-a", "concurrency=1", "-s", "DOWNLOAD_DELAY=0", "-s", "TELNETCONSOLE_ENABLED=0"]
    subprocess.run(
        [sys.executable, "-m", "scrapy", "runspider", spider, *arguments, "-o", tmp_path / "pages.jsonl"], check=True, timeout=120
    )
    urls = [json.loads(line)["url"] for line in (tmp_path / "pages.jsonl").read_text().splitlines()]
    assert sorted(urls) == sorted([first + "/", first + "/low", first + "/moved", first + "/high", second + "/", second + "/high"])
    # Once the second home page is known, its /high has two in-links and must come next.
    assert urls.index(second + "/high") <= urls.index(second + "/") + 1
