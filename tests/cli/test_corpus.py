"""Real texts, lists and reported cases from ../shared, which is not part of the project."""

import csv
import shlex
import subprocess
import sys

import pytest
from naive import occurrences, reported
from support import ROOT, command, objects, output, run

SHARED = ROOT.parent / "shared"
CORPUS = SHARED / "corpus"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason=f"{CORPUS} is absent")


def test_cases_from_public_bug_reports():
    check = [sys.executable, SHARED / "grep/check.py", SHARED / "grep/cases.json"]
    done = subprocess.run([*check, "--command", shlex.join(command("grep"))], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_rebars_counts():
    with open(CORPUS / "rebar-counts.tsv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows
    for row in rows:
        search = ["scan", "--json", "--match", "first", CORPUS / row["haystack"]]
        search += ["-i"] * (row["case_insensitive"] == "yes")
        if row["patterns"].startswith("@"):
            search += ["-f", CORPUS / row["patterns"][1:]]
        else:
            search += [f"-e{pattern}" for pattern in row["patterns"].split("|")]
        done = run(*search)
        lengths = [each["length"] for each in objects(done.stdout)]
        count = len(lengths) if row["count_model"] == "count" else sum(lengths)
        assert (count, done.returncode) == (int(row["count"]), 0 if count else 1), row["name"]


@pytest.mark.parametrize("language", ["en", "ru"])
def test_a_word_list_over_subtitles(language):
    words = CORPUS / "ldnoobw" / language
    text = CORPUS / f"rebar/opensubtitles/{language}-huge.txt"
    expected = occurrences(words.read_text().splitlines(), text.read_bytes().decode(), True, True)
    assert expected
    assert reported(objects(output("scan", "--json", "-i", "-w", "-f", words, text))) == expected
