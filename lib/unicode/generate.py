#!/usr/bin/env python3
"""Write this folder's tables from the Unicode Character Database (Debian's unicode-data).

generate.py /usr/share/unicode
"""

import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

LIMIT = 0x32400  # only variation selectors have any of the properties after this
LATE_SELECTORS = set(range(0xE0100, 0xE01F0))
BLOCK = 64
SPACELESS_SCRIPTS = {"Han", "Hiragana", "Katakana", "Thai"}
# Letters and marks of both kana scripts, so listed under neither.
KANA_LETTERS = {0x30FC, 0xFF70, 0xFF9E, 0xFF9F}
KANA_MARKS = {0x3099, 0x309A}
HANGUL_SYLLABLES = set(range(0xAC00, 0xD7A4))
HANGUL_VOWELS_AND_FINALS = set(range(0x1161, 0x1176)) | set(range(0x11A8, 0x11C3))


def records(path: Path) -> Iterator[list[str]]:
    for line in path.read_text("utf-8").splitlines():
        if data := line.partition("#")[0].strip():
            yield [field.strip() for field in data.split(";")]


def having(path: Path, values: set[str]) -> set[int]:
    codes: set[int] = set()
    for fields in records(path):
        if fields[-1] in values:
            first, _, last = fields[0].partition("..")
            codes.update(range(int(first, 16), int(last or first, 16) + 1))
    return codes


def initializer(values: Iterable[object]) -> str:
    text = ", ".join(map(str, values))
    return "{\n" + textwrap.fill(text, 200, initial_indent="    ", subsequent_indent="    ") + "}"


def utf8(code: int) -> bytes:
    return chr(code).encode()


def simple_folding(folder: Path, upper: dict[int, int]) -> dict[int, int]:
    """Maps each character to one member of its class under simple case folding."""
    targets = {
        int(code, 16): int(mapping, 16)
        for code, status, mapping, _ in records(folder / "CaseFolding.txt")
        if status in "CS"
    }
    targets |= {target: target for target in targets.values()}
    # The engines fold ASCII to upper case, so that member stands for each class.
    chosen = {code: upper.get(target, target) for code, target in targets.items()}
    assert all(targets[to] == targets[code] for code, to in chosen.items())
    folding = {code: to for code, to in chosen.items() if code != to}
    # Each folds to the one ASCII letter that it equals.
    return folding | {ord("\u0131"): ord("I"), ord("\u0130"): ord("i")}


def property_table(name: str, version: str, fold: dict[int, int], sets: list[set[int]]) -> str:
    """A `struct gn_unicode`. `sets` are in the order of the flags' bits, less GN_CASED."""
    sets = [*sets, set(fold) | set(fold.values())]
    assert all(code < LIMIT for codes in sets for code in codes - LATE_SELECTORS)
    kinds = {(0, 0): 0}
    blocks: dict[tuple[int, ...], int] = {}
    block_of = []
    for first in range(0, LIMIT, BLOCK):
        block = []
        for code in range(first, first + BLOCK):
            flags = sum((code in codes) << bit for bit, codes in enumerate(sets))
            block.append(kinds.setdefault((fold.get(code, code) - code, flags), len(kinds)))
        block_of.append(blocks.setdefault(tuple(block), len(blocks)))

    def folded_pair(code: int) -> int:
        to = fold.get(code, code)
        to = to if code >= 0x80 and 0x80 <= to < 0x800 else code
        return (0xC0 | to >> 6) | (0x80 | to & 0x3F) << 8

    variable = sorted(code for code, to in fold.items() if len(utf8(code)) != len(utf8(to)))
    # The engines look for these by their first bytes: see unicode.h and find_variable_fold_leads().
    for lead, second, *_ in map(utf8, variable):
        assert 0xC4 <= lead <= 0xCA or (0xE1 <= lead <= 0xE2 and second & 0x24)
    fields = {
        "block_of": block_of,
        "kind_of": [kind for block in blocks for kind in block],
        "fold_distance": [distance for distance, _ in kinds],
        "flags": [flags for _, flags in kinds],
        "folded_pairs": [folded_pair(code) for code in range(0x800)],
        "variable_folds": variable,
    }
    body = "".join(f".{field} = {initializer(values)},\n" for field, values in fields.items())
    return (
        f'const struct gn_unicode {name} = {{\n.version = "{version}",\n'
        f"{body}.variable_fold_count = {len(variable)}}};\n"
    )


def loose_tables(folder: Path, rows: dict[int, list[str]], joining: set[int]) -> str:
    """What loose.c needs to know of each character. `joining` may combine with the one before."""
    parts = {
        code: [int(part, 16) for part in row[5].split() if not part.startswith("<")]
        for code, row in rows.items()
        if row[5]
    }

    def first_part(code: int) -> int:
        return first_part(parts[code][0]) if code in parts else code

    marks = {code for code, row in rows.items() if row[2].startswith("M")}
    joining = joining | marks
    scripts = having(folder / "Scripts.txt", {"Latin", "Greek", "Cyrillic"})
    invisible = having(folder / "DerivedCoreProperties.txt", {"Default_Ignorable_Code_Point"})
    # The rest of those lie in one block, which loose.c knows.
    assert all(code < LIMIT or code >> 12 == 0xE0 for code in invisible)
    sets = [
        having(folder / "PropList.txt", {"White_Space"}),
        {code for code, row in rows.items() if row[2].startswith("P")},
        invisible,
        marks,
        {code for code in scripts if rows[code][2].startswith("L")},
        joining | {code for code in parts if first_part(code) in joining},
        set(parts),
    ]
    blocks: dict[tuple[int, ...], int] = {}
    block_of = []
    for first in range(0, LIMIT, BLOCK):
        codes = range(first, first + BLOCK)
        block = (sum((code in some) << bit for bit, some in enumerate(sets)) for code in codes)
        block_of.append(blocks.setdefault(tuple(block), len(blocks)))
    flags = [flags for block in blocks for flags in block]
    return (
        f"static const uint16_t block_of[] = {initializer(block_of)};\n"
        f"static const uint8_t flags_of[] = {initializer(flags)};\n"
    )


def runs(name: str, values: dict[int, int]) -> str:
    """Each run of characters with one value, as its first code and then a byte for the value."""
    edges = sorted({0} | set(values) | {code + 1 for code in values})
    starts = (code for code in edges if not code or values.get(code, 0) != values.get(code - 1, 0))
    packed = (code << 8 | values.get(code, 0) for code in starts)
    return f"static const uint32_t {name}[] = {initializer(packed)};\n"


def named_properties(folder: Path) -> str:
    """What properties.c needs: categories, scripts and a few other properties, by name."""
    aliases = list(records(folder / "PropertyValueAliases.txt"))

    def numbered(path: Path, names: list[str]) -> dict[int, int]:
        return {code: i for i, name in enumerate(names) if i for code in having(path, {name})}

    def quoted(prefix: str, rows: list[list[str]]) -> str:
        pairs = (f'{{"{row[1]}","{row[2]}"}}' for row in rows)
        return f"static const struct name {prefix}_names[] = {initializer(pairs)};\n"

    categories = [row for row in aliases if row[0] == "gc"]
    categories.sort(key=lambda row: row[1] != "Cn")
    scripts = sorted((row for row in aliases if row[0] == "sc"), key=lambda row: row[1] != "Zzzz")
    binary = [
        having(folder / "DerivedCoreProperties.txt", {"Alphabetic"}),
        having(folder / "DerivedCoreProperties.txt", {"Lowercase"}),
        having(folder / "DerivedCoreProperties.txt", {"Uppercase"}),
        having(folder / "PropList.txt", {"White_Space"}),
        having(folder / "PropList.txt", {"Join_Control"}),
    ]
    flags = {
        code: sum((code in codes) << bit for bit, codes in enumerate(binary))
        for code in set().union(*binary)
    }
    by_category = folder / "extracted/DerivedGeneralCategory.txt"
    return (
        quoted("category", categories)
        + runs("category_runs", numbered(by_category, [row[1] for row in categories]))
        + quoted("script", scripts)
        + runs("script_runs", numbered(folder / "Scripts.txt", [row[2] for row in scripts]))
        + runs("flag_runs", flags)
    )


def main() -> None:
    folder = Path(sys.argv[1])
    rows = {int(row[0], 16): row for row in records(folder / "UnicodeData.txt")}

    def in_categories(*names: str) -> set[int]:
        return {code for code, row in rows.items() if row[2] in names}

    upper = {code: int(row[12], 16) for code, row in rows.items() if row[12]}
    word = having(folder / "DerivedCoreProperties.txt", {"Alphabetic"})
    word |= in_categories("Nd") | {ord("_")}
    joiners = having(folder / "PropList.txt", {"Join_Control"})
    spaceless = having(folder / "Scripts.txt", SPACELESS_SCRIPTS) | KANA_LETTERS

    combining = {code: int(row[3]) for code, row in rows.items() if row[3] != "0"}
    parts = {
        code: [int(part, 16) for part in row[5].split()]
        for code, row in rows.items()
        if row[5] and not row[5].startswith("<")
    }
    excluded = having(folder / "DerivedNormalizationProps.txt", {"Full_Composition_Exclusion"})
    composites = {code: pair for code, pair in parts.items() if code not in excluded}
    unstable = set(combining) | set(parts) | {second for _, second in composites.values()}

    sets = [
        word,
        spaceless,
        word | in_categories("Mn", "Mc", "Me", "Pc") | joiners,
        spaceless | KANA_MARKS,
        unstable | HANGUL_SYLLABLES | HANGUL_VOWELS_AND_FINALS,
    ]
    version = (folder / "Scripts.txt").read_text("utf-8").partition(".txt")[0].rpartition("-")[2]
    heading = (
        f"/* Made by generate.py from the Unicode Character Database {version},"
        " (c) Unicode, Inc. */\n"
    )
    here = Path(__file__).parent
    (here / "tables.inc").write_text(
        heading
        + property_table("gn_upper_casing", version, upper, sets)
        + property_table("gn_simple_folding", version, simple_folding(folder, upper), sets)
    )

    def braces(*numbers: int) -> str:
        return "{" + ",".join(map(str, numbers)) + "}"

    compatible = {
        code: [int(part, 16) for part in row[5].split()[1:]]
        for code, row in rows.items()
        if row[5].startswith("<")
    }
    ends = accumulate(map(len, compatible.values()))
    tables = {
        "struct mapping compatibilities": (
            braces(code, end - len(to), len(to))
            for (code, to), end in zip(compatible.items(), ends, strict=True)
        ),
        "uint32_t compatible_parts": (str(part) for to in compatible.values() for part in to),
        "struct mapping decompositions": (
            braces(code, *[*to, 0][:2]) for code, to in parts.items()
        ),
        "struct mapping compositions": (
            braces(code, *composites[code])
            for code in sorted(composites, key=composites.__getitem__)
        ),
        "struct combining combining_classes": (braces(*item) for item in combining.items()),
    }
    (here / "normalization.inc").write_text(
        heading
        + "".join(f"static const {name}[] = {initializer(to)};\n" for name, to in tables.items())
    )
    seconds = {second for _, second in composites.values()} | HANGUL_VOWELS_AND_FINALS
    (here / "loose.inc").write_text(heading + loose_tables(folder, rows, set(combining) | seconds))
    (here / "properties.inc").write_text(heading + named_properties(folder))


if __name__ == "__main__":
    main()
