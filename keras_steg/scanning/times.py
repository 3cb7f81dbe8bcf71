"""Times as records give them."""

from datetime import UTC, datetime, timedelta


def utc(seconds: float | None) -> str | None:
    """Seconds since 1970 in ISO 8601, to the millisecond. None for no time, or for one that no calendar holds."""
    if seconds is None:
        return None
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    except OverflowError:
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
