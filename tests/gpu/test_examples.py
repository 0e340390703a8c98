import itertools
import os
from pathlib import Path

import pytest

BUILT = Path(os.environ["GILLNET"]).resolve().parents[1] / "examples"
WORDS = ["", "naïve", *map("".join, itertools.product("abcd", repeat=7))]


@pytest.fixture
def words(tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(WORDS), encoding="utf-8")
    return tmp_path / "words.txt"


def built_by_nvcc(name):
    if not (BUILT / name).exists():
        pytest.skip("built without nvcc")
    return BUILT / name


def test_word_list(run, gpu, words):
    assert run(words, program=BUILT / "word_list").stdout.splitlines() == WORDS


def test_vector_add_finds_its_ptx_beside_itself(run, gpu):
    built_by_nvcc("vector_add_kernel.ptx")
    assert run(program=BUILT / "vector_add").stdout == "50000 of 50000 sums are right\n"


def test_palindromes(run, real_gpu, words):
    done = run(words, program=built_by_nvcc("palindromes"))
    assert sorted(done.stdout.split()) == [word for word in WORDS if word and word == word[::-1]]
    assert done.stderr == f"searched {len(''.join(WORDS).encode())} letters\n"


def test_an_example_says_that_there_is_no_driver(run, no_driver, words):
    done = run(words, program=BUILT / "word_list")
    assert done.returncode == 2
    assert "no NVIDIA driver" in done.stderr
