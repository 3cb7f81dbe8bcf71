"""How much a stream hid in all, although several checks may have found the same data."""

from itertools import product

from keras_steg.scanning.record_types import FindingRecord, Record

_OUTSIDE_THE_AUDIO = ("header", "container")


def may_be_the_same(one: FindingRecord, other: FindingRecord) -> bool:
    """Findings in the audio at the same time may be, unless a model has told two methods apart."""
    if one["method"] in _OUTSIDE_THE_AUDIO or other["method"] in _OUTSIDE_THE_AUDIO:
        return False  # each of those has a field or a place of its own
    if one["method"] != other["method"] and one["rate"] and other["rate"]:
        return False
    if not (one["spans"] and other["spans"]):
        return True
    pairs = product(one["spans"], other["spans"])
    return any(start < other_end and other_start < end for (start, end), (other_start, other_end) in pairs)


def hidden_bytes(record: Record) -> int | None:
    """The sum of the findings' estimates. Of those that may be the same data, the largest counts."""
    counted: list[FindingRecord] = []
    for finding in sorted(record["findings"], key=lambda finding: -(finding["bytes"] or 0)):
        if finding["bytes"] and not any(may_be_the_same(finding, other) for other in counted):
            counted.append(finding)
    return sum(finding["bytes"] or 0 for finding in counted) or None
