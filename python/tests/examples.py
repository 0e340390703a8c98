"""Runs the examples of a section of the docs: examples.py PAGE SECTION. Needs only gillnet."""

import doctest
import re
import sys
from pathlib import Path


def sections(page):
    """The text of the `pycon` blocks under each heading that has some."""
    parts = re.split(r"^## (.*)\n", Path(page).read_text(), flags=re.MULTILINE)
    found = {
        title: "\n".join(re.findall(r"^```pycon\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL))
        for title, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    return {title: text for title, text in found.items() if text}


def run(title, text, **names):
    test = doctest.DocTestParser().get_doctest(text, names, title, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.DocTestRunner(optionflags=flags).run(test)
    assert result.attempted and not result.failed, title


if __name__ == "__main__":
    run(sys.argv[2], sections(sys.argv[1])[sys.argv[2]])
