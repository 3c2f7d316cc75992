"""Runs the Python blocks of the manual."""

import re
from pathlib import Path


def test_manual_examples() -> None:
    repository = Path(__file__).parent.parent.parent
    for page in ("README.md", "docs/python.md"):
        blocks = re.findall(r"^```python\n(.*?)^```$", (repository / page).read_text(), re.MULTILINE | re.DOTALL)
        assert blocks, page
        exec("".join(blocks), {})
