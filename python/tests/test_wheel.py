"""The installed wheel has the command and the licences, and needs no system library but libc."""

import bz2
import gzip
import importlib.metadata
import io
import lzma
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import gillnet
import pyarrow as pa
import pytest

COMMAND = Path(sysconfig.get_path("scripts"), "gillnet")
ROOT = Path(__file__).parents[2]
TEXT = b"salt\ncod and herring\n"


@pytest.fixture
def packed(tmp_path):
    """A folder with TEXT in each compression."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("member", TEXT)
    files = {
        "gz": gzip.compress(TEXT),
        "bz2": bz2.compress(TEXT),
        "xz": lzma.compress(TEXT),
        "zst": pa.compress(TEXT, "zstd", asbytes=True),
        "lz4": pa.compress(TEXT, "lz4", asbytes=True),
        "zip": archive.getvalue(),
    }
    (tmp_path / "packed").mkdir()
    for suffix, content in files.items():
        (tmp_path / f"packed/text.{suffix}").write_bytes(content)
    return tmp_path / "packed"


def run(*command):
    """Gives the output, and the libraries that were loaded from outside this environment."""
    environment = os.environ | {"LD_DEBUG": "files"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    loaded = re.findall(r"calling init: (.*)", done.stderr)
    assert loaded
    prefix = Path(sys.prefix).resolve()
    outside = {
        Path(path).name for path in loaded if not Path(path).resolve().is_relative_to(prefix)
    }
    return done.stdout, {name for name in outside if not re.match(r"ld-linux|lib[cm]\.so", name)}


def test_command(packed, tmp_path):
    index = tmp_path / "index"
    run(COMMAND, "compile", "-e", "cod", "-e", "herring", "-o", index)
    assert gillnet.Matcher.load(index).patterns == ("cod", "herring")
    assert run(COMMAND, "inspect", "--patterns", index) == ("cod\nherring\n", set())
    search = ["--engine", "cpu", "--index", index, "-r", packed]
    output, libraries = run(COMMAND, "scan", *search)
    assert (len(output.splitlines()), libraries) == (12, set())
    assert run(COMMAND, "grep", "--decompress", "-h", *search) == ("cod and herring\n" * 6, set())


def test_one_version():
    version = importlib.metadata.version("gillnet")
    assert (gillnet.__version__, run(COMMAND, "--version")[0]) == (version, f"gillnet {version}\n")
    assert re.search("^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version


def test_licences():
    wheel = importlib.metadata.distribution("gillnet")
    assert "LGPL-3.0-or-later" in wheel.metadata["License-Expression"]
    assert wheel.read_text("licenses/LICENSE").startswith("MIT License")
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in wheel.read_text("licenses/bundled/LGPL-3")
    assert "Corresponding Source" in wheel.read_text("licenses/bundled/GPL-3")
    sources = dict(map(str.split, wheel.read_text("licenses/bundled/SOURCES").splitlines()))
    assert sources["libidn2-dev"].startswith("libidn2=2.")
    for package in re.findall("^[^#\n]+", (ROOT / "io/packages.txt").read_text(), re.MULTILINE):
        assert package in sources
        assert "copyright" in wheel.read_text(f"licenses/bundled/{package}").lower()


def test_package(packed):
    program = (
        "import gillnet, sys; m = gillnet.Matcher(['cod'], engine='cpu');"
        "print(sum(len(batch.tolist()) for batch in m.scan_files(sys.argv[1])))"
    )
    output, libraries = run(sys.executable, "-c", program, packed)
    pythons_own = run(sys.executable, "-c", "import ctypes")[1]
    assert output == "6\n"
    assert {name for name in libraries - pythons_own if ".cpython-" not in name} == set()
