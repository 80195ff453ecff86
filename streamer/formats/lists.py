"""Several values in one cell: as JSON, as Python prints them, or joined by a mark."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec

from streamer.core.api.fields import shown
from streamer.core.api.limits import MAX_LIST_CHARS
from streamer.formats.reading import BadFile

JOINTS = ("|", "\n", ";", "#", ",")
_IN_NAMES = "#,"  # "C# code" and "chairs, wooden" may each be one tag
_SAMPLE_CELLS = 200_000


def nested_in(text: str) -> Any:
    """Return the list or object that a cell spells, or None if it is other text."""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        if len(text) > MAX_LIST_CHARS:
            return None
    try:
        with warnings.catch_warnings(action="ignore"):
            # numpy prints no commas, and Python would take ['a' 'b'] for ['ab'].
            value = ast.literal_eval(text.replace("' '", "', '").replace("'\n '", "', '"))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return list(value) if isinstance(value, set) else value


def find_joint(file: str, cells: Iterable[str]) -> str:
    """Return the mark that joins the tags in a file's cells, or the empty text if none does."""
    distinct = {cell.strip() for cell in islice(cells, _SAMPLE_CELLS)}
    plain = sorted(cell for cell in distinct if nested_in(cell) is None)
    for joint in JOINTS:
        parts = [{part.strip() for part in cell.split(joint)} - {""} for cell in plain]
        joined = [(cell, own) for cell, own in zip(plain, parts, strict=True) if len(own) > 1]
        if not joined:
            continue
        cells_with = Counter(part for own in parts for part in own)
        if joint not in _IN_NAMES or any(cells_with[p] > 1 for _, own in joined for p in own):
            return joint
        raise BadFile(
            f"{file}: {shown(joined[0][0])} could be one tag or several; "
            f"add --split '{joint}' for several, or --split '' for one"
        )
    return ""
