"""Writes the links of a .warc.gz file as an edge list, with lxml, for comparison with Surfer.

Usage: python warc_peer.py FILE.warc.gz > links.tsv

It splits records with less work than a WARC library does, and neither decodes nor ranks.
"""

import gzip
import sys
from collections.abc import Iterator
from urllib.parse import urljoin

import lxml.html


def read_responses(path: str) -> Iterator[tuple[str, bytes]]:
    """Yields the URL and the HTTP body of each response record."""
    with gzip.open(path) as archive:
        while version := archive.readline():
            if not version.strip():
                continue
            fields = {}
            while line := archive.readline().strip():
                name, _, value = line.decode().partition(": ")
                fields[name] = value
            block = archive.read(int(fields["Content-Length"]))
            if fields["WARC-Type"] == "response":
                yield fields["WARC-Target-URI"], block.partition(b"\r\n\r\n")[2]


if __name__ == "__main__":
    for url, body in read_responses(sys.argv[1]):
        for href in lxml.html.fromstring(body).xpath("//a/@href"):
            sys.stdout.write(f"{url}\t{urljoin(url, href)}\n")
