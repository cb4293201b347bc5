"""SQL that tells numbers from text, and reads them under either decimal mark."""

# Meant as a number, even if it cannot be read as one: with a currency, a percent sign, spaces, or
# a delimiter that was not recognised. Dates and times are not.
_BEFORE, _AFTER = "[-+\u2212(]?[$€£]? ?[-+]?", r"([eEdD][-+]?\d+)? ?[%$€£)-]?"
_DIGITS = "([0-9]+([.,'\u2019 \u00a0\u202f_][0-9]{3})*([.,][0-9]*)?|[.,][0-9]+)"
NUMBER_LIKE = rf"{_BEFORE}{_DIGITS}{_AFTER}([;\t| ]+{_BEFORE}{_DIGITS}{_AFTER})*"


def text(j: int) -> str:
    return f"nullif(trim(c{j}::VARCHAR, ' ' || chr(9) || chr(160)), '')"


def is_number_like(j: int) -> str:
    return f"regexp_full_match({text(j)}, $re${NUMBER_LIKE}$re$)"


def proves_mark(j: int, mark: str) -> str:
    """Whether the mark must be a decimal one, as it cannot be separating thousands."""
    last = rf"regexp_full_match({text(j)}, '[^{mark}]*[{mark}]\d*([eE][-+]?\d+)?')"
    return f"{last} AND NOT {is_ambiguous(j, mark)}"


def value(j: int, mark: str, *, grouped: bool) -> str:
    """The number, or NULL. With `grouped`, the other mark may separate thousands."""
    other = "," if mark == "." else "."
    groups = rf"|[1-9]\d{{0,2}}([{other}]\d{{3}})+" if grouped else ""
    whole = rf"(\d+{groups}|\d{{1,3}}([ \x{{a0}}\x{{202f}}]\d{{3}})+)"
    form = rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    signed = f"replace({text(j)}, chr(8722), '-')"
    plain = rf"replace(regexp_replace({signed}, '[{other} \x{{a0}}\x{{202f}}]', '', 'g'), ',', '.')"
    return f"CASE WHEN regexp_full_match({signed}, '{form}') THEN try_cast({plain} AS DOUBLE) END"


def is_ambiguous(j: int, mark: str) -> str:
    """Whether the cell is such as 1.234, where the mark may be decimal or separate thousands."""
    return rf"regexp_full_match({text(j)}, '[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}')"
