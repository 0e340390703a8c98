#!/usr/bin/env python3
"""Write tables.inc from the Unicode Character Database (Debian's unicode-data).

generate.py /usr/share/unicode > tables.inc
"""

import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

LIMIT = 0x32400  # no later character has any of the properties
BLOCK = 64
WORD, SPACELESS, CASED = 1, 2, 4
SPACELESS_SCRIPTS = {"Han", "Hiragana", "Katakana", "Thai"}
# Letters of both kana scripts, so listed under neither.
KANA_MARKS = {0x30FC, 0xFF70, 0xFF9E, 0xFF9F}


def having(path: Path, values: set[str]) -> set[int]:
    codes: set[int] = set()
    for line in path.read_text("utf-8").splitlines():
        fields = [field.strip() for field in line.partition("#")[0].split(";")]
        if fields[-1] in values:
            first, _, last = fields[0].partition("..")
            codes.update(range(int(first, 16), int(last or first, 16) + 1))
    return codes


def array(name: str, values: Iterable[int]) -> str:
    body = textwrap.fill(
        ", ".join(map(str, values)), 200, initial_indent="    ", subsequent_indent="    "
    )
    return f".{name} = {{\n{body}}},"


def main() -> None:
    folder = Path(sys.argv[1])
    rows = [
        line.split(";") for line in (folder / "UnicodeData.txt").read_text("utf-8").splitlines()
    ]
    upper = {int(row[0], 16): int(row[12], 16) for row in rows if row[12]}
    word = having(folder / "DerivedCoreProperties.txt", {"Alphabetic"})
    word |= {int(row[0], 16) for row in rows if row[2] == "Nd"} | {ord("_")}
    spaceless = having(folder / "Scripts.txt", SPACELESS_SCRIPTS) | KANA_MARKS
    cased = set(upper) | set(upper.values())
    assert max(word | spaceless | cased) < LIMIT
    assert not set(upper) & set(upper.values())

    kinds = {(0, 0): 0}
    blocks: dict[tuple[int, ...], int] = {}
    block_of = []
    for first in range(0, LIMIT, BLOCK):
        block = []
        for code in range(first, first + BLOCK):
            flags = (
                WORD * (code in word) + SPACELESS * (code in spaceless) + CASED * (code in cased)
            )
            block.append(kinds.setdefault((upper.get(code, code) - code, flags), len(kinds)))
        block_of.append(blocks.setdefault(tuple(block), len(blocks)))

    def folded_pair(code: int) -> int:
        to = upper.get(code, code)
        to = to if code >= 0x80 and 0x80 <= to < 0x800 else code
        return (0xC0 | to >> 6) | (0x80 | to & 0x3F) << 8

    odd = [code for code, to in upper.items() if len(chr(code).encode()) != len(chr(to).encode())]
    version = (folder / "Scripts.txt").read_text("utf-8").partition(".txt")[0].rpartition("-")[2]
    source = f"the Unicode Character Database {version}, (c) Unicode, Inc."
    print(f"/* Made by generate.py from {source} */")
    print(f'.version = "{version}",')
    print(array("block_of", block_of))
    print(array("kind_of", (kind for block in blocks for kind in block)))
    print(array("upper_distance", (distance for distance, _ in kinds)))
    print(array("flags", (flags for _, flags in kinds)))
    print(array("folded_pairs", map(folded_pair, range(0x800))))
    print(array("odd", odd))


if __name__ == "__main__":
    main()
