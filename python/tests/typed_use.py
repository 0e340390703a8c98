"""What a user's type checker must see. mypy checks this file; nothing runs it."""

from pathlib import Path
from typing import assert_type

import gillnet
import numpy as np
import polars as pl

matcher = gillnet.Matcher(["a", b"b"], boundary="word")
assert_type(gillnet.Matcher.load(Path("index")), gillnet.Matcher)
assert_type(matcher.count(np.zeros(3, np.uint8)), int)
assert_type(matcher.count(pl.Series(["a"])), int)
assert_type(matcher.contains("a"), bool)
assert_type(matcher.contains(["a", None])[0], bool)
assert_type(matcher.count_by_pattern(memoryview(b"a")).tolist(), list[int])
assert_type(matcher.find("a", "first")[0], gillnet.Match)
assert_type(matcher.replace("a", ["x", "y"]), str)
assert_type(matcher.replace(b"a", "x"), bytes)
matcher.find("a", match="shortest")  # type: ignore[arg-type]
matcher.count(5)  # type: ignore[arg-type]
