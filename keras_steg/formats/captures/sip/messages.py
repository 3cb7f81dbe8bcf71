"""Parses a SIP message (RFC 3261, section 7) into the few facts that a dialog needs."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

_LONGEST_VALUE = 256  # characters
_COMPACT_NAMES = {"i": "call-id", "f": "from", "t": "to", "v": "via", "l": "content-length"}

START_LINE = re.compile(rb"SIP/2\.0 +(?P<status>\d{3})\b|(?P<method>[A-Z]{3,16}) +\S{1,2048} +SIP/2\.0[ \t]*\r?\n")
END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")
_FOLD = re.compile(r"\r?\n[ \t]+")
_TAG = re.compile(r";\s*tag\s*=\s*([^\s;]+)", re.IGNORECASE)
_RECEIVED = re.compile(r";\s*received\s*=\s*\[?([\da-f.:]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Party:
    """A From or To header."""

    name: str  # the header without its tag
    tag: str | None

    @classmethod
    def parse(cls, value: str) -> "Party":
        # A display name or a URI may hold anything, so the tag is looked for only after the closing bracket.
        tag = _TAG.search(value, value.rfind(">") + 1)
        name = value[: tag.start()] if tag else value
        return cls(name.strip()[:_LONGEST_VALUE], tag[1][:_LONGEST_VALUE] if tag else None)


@dataclass(frozen=True)
class Message:
    method: str  # of the request, also in a response to it
    status: int | None  # None in a request
    sequence: str  # the number in CSeq
    call_id: str
    origin: Party  # From
    target: Party  # To
    public_address: bytes | None  # of whoever made the request, as the first proxy saw it
    body: str


def headers_of(head: bytes) -> dict[str, str]:
    """By full name in lower case. Of a header that is repeated, the last counts: for Via, that is the first hop's."""
    lines = _FOLD.sub(" ", head.decode(errors="replace")).split("\n")[1:]
    fields = ((name.strip().lower(), value.strip()) for name, _, value in (line.partition(":") for line in lines))
    return {_COMPACT_NAMES.get(name, name): value for name, value in fields}


def packed_address(text: str) -> bytes | None:
    """None for a host name."""
    with suppress(ValueError):
        return ip_address(text.strip("[]")).packed
    return None


def parse_message(data: bytes) -> Message | None:
    start = START_LINE.match(data)
    if not start:
        return None
    head, *body = END_OF_HEADERS.split(data, maxsplit=1)
    headers = headers_of(head)
    if not headers.get("call-id"):
        return None
    sequence, method, *_ = [*headers.get("cseq", "").upper().split(), "INVITE", "INVITE"]
    received = _RECEIVED.search(headers.get("via", "").rpartition(",")[2])
    return Message(
        method=start["method"].decode() if start["method"] else method,
        status=int(start["status"]) if start["status"] else None,
        sequence=sequence[:_LONGEST_VALUE],
        call_id=headers["call-id"][:_LONGEST_VALUE],
        origin=Party.parse(headers.get("from", "")),
        target=Party.parse(headers.get("to", "")),
        public_address=packed_address(received[1]) if received else None,
        body=b"".join(body).decode(errors="replace"),
    )
