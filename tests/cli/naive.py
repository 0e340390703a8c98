"""What scan must find, worked out slowly, for UTF-8 text whose case changes keep its length."""


def is_word(text, at):
    return 0 <= at < len(text) and (text[at].isalnum() or text[at] == "_")


def occurrences(patterns, text, ignore_case=False, words=False, match="all"):
    """(byte offset, length, line, id) for each, in order."""
    folded = text.upper() if ignore_case else text
    assert len(folded) == len(text)
    found = []
    for number, pattern in enumerate(dict.fromkeys(patterns)):
        wanted = pattern.upper() if ignore_case else pattern
        at = -1
        while (at := folded.find(wanted, at + 1)) >= 0:
            end = at + len(wanted)
            if not (words and (is_word(text, at - 1) or is_word(text, end))):
                found.append((at, -end if match == "longest" else 0, number, end))
    chosen = []
    free_from = last = offset = lines = 0
    for at, _, number, end in sorted(found):
        if match == "all" or at >= free_from:
            offset += len(text[last:at].encode())
            lines += text.count("\n", last, at)
            chosen.append((offset, len(text[at:end].encode()), lines + 1, number))
            free_from, last = end, at
    return chosen


def reported(found):
    return [(each["offset"], each["length"], each["line"], each["id"]) for each in found]
