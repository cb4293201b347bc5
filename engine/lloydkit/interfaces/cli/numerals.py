"""Tells numbers from text and from missing cells, and reads them under either decimal mark."""

import re

import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "na", "n/a", "nan", "?", "#n/a")  # in any letter case
MISSING_NUMBER = (*MISSING, "null", "none", "-", "--", ".", "-nan", "\u2013", "\u2014")

# Meant as a number, even if it cannot be read as one: with a currency, a percent sign, spaces, or
# a delimiter that was not recognised. Dates and times are not.
_BEFORE, _AFTER = "[-+\u2212(]?[$€£]? ?[-+]?", r"([eEdD][-+]?\d+)? ?[%$€£)-]?"
_DIGITS = "([0-9]+([.,'\u2019 \u00a0\u202f_][0-9]{3})*([.,][0-9]*)?|[.,][0-9]+)"
_NUMBER_LIKE = rf"{_BEFORE}{_DIGITS}{_AFTER}([;\t| ]+{_BEFORE}{_DIGITS}{_AFTER})*"
_ONE_NUMBER = re.compile(_BEFORE + _DIGITS + _AFTER)
_SPACES = " \u00a0\u202f"


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_NUMBER


def is_number(cell: str) -> bool:
    return bool(_ONE_NUMBER.fullmatch(cell.strip()))


def observed(cells: pa.Array, missing: tuple[str, ...] = MISSING_NUMBER) -> pa.Array:
    """Without spaces around them, and null where they are missing."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(missing)), None, cells)


def count(cells: pa.Array, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(cells, f"^({pattern})$")).as_py() or 0


def are_numbers(cells: pa.Array) -> bool:
    """Whether a third or more of these observed cells look like numbers."""
    return 3 * count(cells, _NUMBER_LIKE) >= len(cells) > 0


def proofs(cells: pa.Array, mark: str) -> int:
    """The cells in which the mark must be a decimal one, as it cannot be separating thousands."""
    last = count(cells, rf"[^{mark}]*[{mark}]\d*([eE][-+]?\d+)?")
    return last - count(cells, rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")


def plain(cells: pa.Array) -> pa.Array | None:
    """As numbers, if all are plain ones with a decimal point or are missing. It is quick."""
    for prepare in lambda cells: cells, observed:
        try:
            prepare(cells[:8]).cast(pa.float64())  # a failure takes long on many
            return prepare(cells).cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    return None


def values(cells: pa.Array, mark: str, *, grouped: bool) -> pa.Array:
    """Null for a cell that is no number. With `grouped`, the other mark may separate thousands."""
    other = "," if mark == "." else "."
    has_other = pc.any(pc.match_substring(cells, other)).as_py()
    if not has_other and (found := plain(pc.replace_substring(cells, mark, "."))) is not None:
        return found
    groups = rf"|[1-9]\d{{0,2}}([{other}]\d{{3}})+" if grouped else ""
    whole = rf"(\d+{groups}|\d{{1,3}}([{_SPACES}]\d{{3}})+)"
    form = rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"
    cells = pc.replace_substring(observed(cells), "\u2212", "-")
    cells = pc.if_else(pc.match_substring_regex(cells, form), cells, None)
    cells = pc.replace_substring_regex(cells, f"[{other}{_SPACES}]", "")
    return pc.replace_substring(cells, ",", ".").cast(pa.float64())
