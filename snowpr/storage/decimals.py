"""Numbers as spreadsheets write them, with `$`, `%`, grouped thousands or a decimal comma."""

import re

DECIMAL_MARKS = {".": ",", ",": "."}
"""Each decimal mark, with the mark that groups thousands where it is used."""

_LARGEST = 1e30
_DECORATION = re.compile(r"(?i)us\$|usd|[$\s'\u2019]")
_NUMBER = {
    mark: re.compile(rf"\+?([1-9]\d{{0,2}}([{group}]\d{{3}})+|\d*)([{mark}]\d*)?(e[-+]?\d+)?", re.I)
    for mark, group in DECIMAL_MARKS.items()
}


def readings(text: str, whole: bool) -> dict[str, float]:
    """Returns the value of `text` under each decimal mark that makes it a number of zero or more.

    With `whole`, only integers count, so `1,000` can only be a thousand.
    """
    bare = _DECORATION.sub("", text).removesuffix("%")
    if not any(map(str.isdigit, bare.lower().partition("e")[0])):
        return {}
    values = {}
    for mark, group in DECIMAL_MARKS.items():
        if _NUMBER[mark].fullmatch(bare):
            value = float(bare.replace(group, "").replace(mark, ".")) / (100 if "%" in text else 1)
            has_thousandths = re.search(rf"[{mark}]\d{{3}}$", bare)
            if value < _LARGEST and not (whole and (has_thousandths or value % 1)):
                values[mark] = value
    return values
