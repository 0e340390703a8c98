"""The oracle: a matcher that tries every pattern at every position of a str or bytes."""

from hypothesis import strategies as st

# One to four bytes long, with partners of another length (ſ, ı, ⱥ) and letters without one (ß, K).
CHARACTERS = "aAbB _.\n\0sSſıiIİßK\u212aéÉσςΣⱥȺ€𐐨𐐀😀"
BYTES = b"aAbB _\n\0\xff"


def upper(text):
    if isinstance(text, bytes):
        return text.upper()
    return "".join(c.upper() if len(c.upper()) == 1 else c for c in text)


def is_bounded(text, start, end, boundary):
    neighbours = [text[max(start - 1, 0) : start], text[end : end + 1]]
    if boundary == "word":
        return not any(c and (c.isalnum() or ord(c) == ord("_")) for c in neighbours)
    if boundary == "line":
        return all(not c or ord(c) == ord("\n") for c in neighbours)
    return True


def find(patterns, rows, match="all", ignore_case=False, boundary="none"):
    """(start, end, pattern_id, row) for each match."""
    fold = upper if ignore_case else lambda text: text
    patterns = [fold(pattern) for pattern in patterns]
    found = []
    for row, text in enumerate(rows):
        folded = fold(text or "")
        free_from = 0
        for start in range(len(folded)):
            here = [
                (start, start + len(pattern), number, row)
                for number, pattern in enumerate(patterns)
                if folded.startswith(pattern, start)
                and is_bounded(text, start, start + len(pattern), boundary)
            ]
            if match == "all":
                found += here
            elif here and start >= free_from:
                found.append(here[0] if match == "first" else max(here, key=lambda m: m[1]))
                free_from = found[-1][1]
    return found


def replace(matches, rows, replacements):
    rows = list(rows)
    for start, end, number, row in reversed(matches):
        rows[row] = rows[row][:start] + replacements[number] + rows[row][end:]
    return rows


@st.composite
def cases(draw, binary=False):
    """Patterns, rows and options, over so few characters that matches are common."""
    letters = draw(
        st.lists(st.sampled_from(BYTES if binary else CHARACTERS), min_size=1, max_size=4)
    )
    join = bytes if binary else "".join

    def strings(least, most):
        return st.lists(st.sampled_from(letters), min_size=least, max_size=most).map(join)

    patterns = draw(st.lists(strings(1, 4), min_size=1, max_size=6))
    pieces = st.sampled_from(patterns + [upper(p) for p in patterns]) | strings(0, 9)
    row = st.lists(pieces, max_size=6).map(join([]).join)
    rows = draw(st.lists(row | row.map(lambda text: text or None), max_size=12))
    boundary = draw(st.sampled_from(["none", "none", "word", "line"]))
    return patterns, rows, {"ignore_case": draw(st.booleans()), "boundary": boundary}


selections = st.sampled_from(["all", "longest", "first"])


def check(matcher, data, rows, match):
    """Compares each kind of search of `data`, which holds `rows`, with the naive answer."""
    patterns = matcher.patterns
    expected = find(patterns, rows, match, matcher.ignore_case, matcher.boundary)
    assert list(matcher.find(data, match)) == expected
    assert matcher.count(data, match) == len(expected)
    ids = [found[2] for found in expected]
    assert matcher.count_by_pattern(data, match) == [ids.count(i) for i in range(len(patterns))]
    hit_rows = {found[3] for found in expected}
    hits = matcher.contains(data)
    hits = [hits] if isinstance(hits, bool) else list(hits)
    assert hits == [row in hit_rows for row in range(len(rows))]
    return expected
