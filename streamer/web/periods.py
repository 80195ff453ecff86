"""A stretch of time, and a team, as a query gives them."""

import re
from typing import Annotated

from fastapi import Depends, HTTPException, Query

from streamer.core.api.fields import BadEvent, shown, time_of
from streamer.core.api.limits import MAX_NAME_CHARS
from streamer.formats.exports import Period

_BARE_DATE = re.compile(r"(19|20)\d\d((0[1-9]|1[0-2])(\d\d)?)?")  # as epoch seconds, it is in 1970


async def _times(
    since: Annotated[
        str, Query(max_length=64, description="A date, RFC 3339 or epoch; UTC unless it says.")
    ] = "",
    until: Annotated[str, Query(max_length=64, description="Labels before this.")] = "",
) -> Period:
    start, end = _time("since", since), _time("until", until)
    if start is not None and end is not None and start >= end:
        raise HTTPException(422, "since must come before until, which is not itself included")
    return Period(start, end)


Times = Annotated[Period, Depends(_times)]


async def _period(
    times: Times,
    team: Annotated[str, Query(max_length=MAX_NAME_CHARS, description="Only this team.")] = "",
) -> Period:
    return times._replace(team=team or None)


TeamPeriod = Annotated[Period, Depends(_period)]


def _time(name: str, text: str) -> float | None:
    wrong = HTTPException(422, f"{name} must be a time such as 2026-03-02, not {shown(text)}")
    if _BARE_DATE.fullmatch(text.strip()):
        raise wrong
    try:
        return time_of(text.strip())
    except BadEvent:
        raise wrong from None
