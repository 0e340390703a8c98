"""The cases of Rust's regex crate, in ../shared, as far as they ask for what gillnet has."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest
import tomllib

CASES = Path(__file__).resolve().parents[3] / "shared/corpus/regex/conformance"
OTHER_SEARCHES = {"bounds", "line-terminator", "search-kind", "match-kind"}
USUAL = {"search-kind": "leftmost", "match-kind": "leftmost-first"}
# PCRE2 reads these as something else, and gillnet follows it.
ONLY_RUST = re.compile(r"\\[<>]|&&|--|~~|\[[^]:]*\[[^:]")
# Each is refused, with the reason in docs/expressions.md.
MAY_BE_REFUSED = re.compile(r"\(\?[a-z]*R|\\b\{|\\p\{")

Case = dict[str, Any]


def load_cases() -> list[Case]:
    cases = []
    # regex-lite is another engine, which has no Unicode.
    for path in sorted(set(CASES.rglob("*.toml")) - {CASES / "regex-lite.toml"}):
        for case in tomllib.loads(path.read_text())["test"]:
            sources = [case["regex"]] if isinstance(case["regex"], str) else case["regex"]
            is_usual = all(case[key] == USUAL.get(key) for key in OTHER_SEARCHES & set(case))
            if is_usual and sources and not any(map(ONLY_RUST.search, sources)):
                cases.append(case | {"name": f"{path.stem}/{case['name']}", "regex": sources})
    return cases


def question(case: Case) -> str:
    text = case["haystack"].encode()
    if case.get("unescape"):
        text = text.decode("unicode_escape").encode("latin-1")
    is_unicode = case.get("unicode", True) and not any("(?-u)" in s for s in case["regex"])
    flags = "u" * is_unicode + "i" * case.get("case-insensitive", False)
    anchor = r"\A" * case.get("anchored", False)
    sources = (f"(?{flags}){anchor}(?:{source})" for source in case["regex"])
    return " ".join(["u" if is_unicode else "b", text.hex(), *(s.encode().hex() for s in sources)])


def spans(case: Case) -> list[str]:
    """The matches that are not empty, as print_spans writes them."""
    found = []
    for match in case["matches"]:
        match = match if isinstance(match, dict) else {"id": 0, "span": match}
        span = match.get("span") or match["spans"]
        start, end = span[0] if isinstance(span[0], list) else span
        found += [f"{match['id']},{start},{end}"] * (end > start)
    return found


def is_right(case: Case, answer: list[str]) -> bool:
    if answer == ["refused"]:
        return not case.get("compiles", True) or any(map(MAY_BE_REFUSED.search, case["regex"]))
    expected = spans(case)
    is_cut_short = "match-limit" in case or case.get("anchored")
    if is_cut_short:
        expected = expected[:1]
    found = answer[1 : 1 + len(expected)] if is_cut_short else answer[1:]
    return found == expected and (answer[0] == "yes") == bool(case["matches"])


@pytest.mark.skipif(not CASES.exists(), reason=f"{CASES} is missing")
def test_cases() -> None:
    cases = load_cases()
    program = Path(os.environ["GILLNET"]).parents[1] / "tests/bin/print_spans"
    questions = "".join(question(case) + "\n" for case in cases)
    done = subprocess.run([program], input=questions, capture_output=True, text=True, check=True)
    answers = [line.split() for line in done.stdout.splitlines()]
    wrong = [(c, a) for c, a in zip(cases, answers, strict=True) if not is_right(c, a)]
    assert not wrong
    assert answers.count(["refused"]) < len(cases) / 3
