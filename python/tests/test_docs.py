import doctest
from pathlib import Path

import gillnet
import pytest

import examples

SECTIONS = examples.sections(Path(__file__).parents[2] / "docs/python.md")


@pytest.mark.parametrize("title", SECTIONS)
def test_manual(title, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)
    examples.run(title, SECTIONS[title], gillnet=gillnet)


def test_docstring():
    assert tuple(doctest.testmod(gillnet)) == (0, 2)
