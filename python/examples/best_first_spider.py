"""A Scrapy spider that fetches the pages of highest PageRank first.

    scrapy runspider best_first_spider.py -a start=https://example.org/ -a page_limit=200 -o pages.jsonl

It stays on the hosts of the start URLs, and obeys robots.txt.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import urlsplit

import scrapy
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from twisted.python.failure import Failure

import surfer


class BestFirstSpider(scrapy.Spider):
    name = "best_first"
    # The graph records redirects and error pages itself.
    custom_settings = {"ROBOTSTXT_OBEY": True, "REDIRECT_ENABLED": False, "HTTPERROR_ALLOW_ALL": True, "DOWNLOAD_DELAY": 0.25}

    def __init__(self, start: str, page_limit: str = "100", concurrency: str = "4", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        urls = start.split(",")
        self.hosts = {urlsplit(url).netloc for url in urls}
        self.remaining, self.free_slots = int(page_limit), int(concurrency)
        self.graph = surfer.LiveGraph()
        self.graph.add(urls)

    async def start(self) -> AsyncIterator[scrapy.Request]:
        for request in self.claim_requests():
            yield request

    def claim_requests(self) -> Iterator[scrapy.Request]:
        """Scrapy's own queue stays short, so that each choice uses the latest scores."""
        self.graph.refresh()
        for page in self.graph.claim(min(self.free_slots, self.remaining)):
            self.free_slots, self.remaining = self.free_slots - 1, self.remaining - 1
            yield scrapy.Request(page.name, errback=self.handle_failure, dont_filter=True, meta={"page": page})

    def parse(self, response: Response, **_: Any) -> Iterator[dict[str, object] | scrapy.Request]:
        page, location = response.meta["page"], response.headers.get("Location")
        target = response.urljoin(location.decode()) if location and 300 <= response.status < 400 else None
        if target and urlsplit(target).netloc in self.hosts:
            self.graph.merge(page.name, target)
        else:
            links = LinkExtractor().extract_links(response) if isinstance(response, HtmlResponse) and response.status == 200 else []
            urls = (link.url.partition("#")[0] for link in links if not link.nofollow)
            self.graph.set_links(page.name, [url for url in urls if urlsplit(url).netloc in self.hosts])
        self.free_slots += 1
        yield {"url": page.name, "status": response.status, "score": page.score}
        yield from self.claim_requests()

    def handle_failure(self, failure: Failure) -> Iterator[scrapy.Request]:
        """Scrapy has already retried the request, or robots.txt forbids it."""
        self.graph.set_links(failure.request.meta["page"].name, [])  # type: ignore[attr-defined]
        self.free_slots += 1
        yield from self.claim_requests()
