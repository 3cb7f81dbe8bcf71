"""What SIP and SDP tell about the media at an address: the call, and its payload types."""

import re
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address

import numpy as np

from keras_steg.formats.captures.containers import Packets
from keras_steg.formats.captures.network import Datagrams, Octets
from keras_steg.formats.captures.rtp import Endpoint

_REMEMBERED_ENDPOINTS = 100_000
_MAX_HEADER_CHARACTERS = 256
_OPENINGS = [int.from_bytes(word) for word in (b"INVI", b"SIP/", b"ACK ", b"UPDA", b"PRAC", b"BYE ")]
_HEADERS = {
    name: re.compile(rf"^(?:{forms})[ \t]*:[ \t]*([^\r\n]*)", re.IGNORECASE | re.MULTILINE)
    for name, forms in (("id", "call-id|i"), ("from", "from|f"), ("to", "to|t"))
}
_CONNECTION = re.compile(r"^c=IN IP[46] ([^\s/]+)", re.MULTILINE)
_PORT = re.compile(r"[a-z]+ (\d{1,5})\b")
_RTPMAP = re.compile(r"^a=rtpmap:(\d{1,3}) +([\w.-]{1,40})/(\d{1,6})(?:/(\d))?", re.MULTILINE)


@dataclass
class Media:
    call: dict[str, str]
    encodings: dict[int, str] = field(default_factory=dict)


class Signalling:
    def __init__(self) -> None:
        self._media: OrderedDict[Endpoint, Media] = OrderedDict()

    def media(self, *endpoints: Endpoint) -> list[Media]:
        return [self._media[endpoint] for endpoint in endpoints if endpoint in self._media]

    def read(self, message: bytes) -> str | None:
        """Note the media that a message offers. Returns the Call-ID if the message hangs up."""
        text = message.decode(errors="replace")
        call = {
            name: found[1][:_MAX_HEADER_CHARACTERS].partition(";tag=")[0].strip()
            if (found := header.search(text))
            else ""
            for name, header in _HEADERS.items()
        }
        session, *descriptions = re.split(r"^m=", text, flags=re.MULTILINE)
        for description in descriptions:
            address, port = _CONNECTION.search(description) or _CONNECTION.search(session), _PORT.match(description)
            if address and port:
                with suppress(ValueError):  # a host name
                    self._remember((ip_address(address[1]).packed, int(port[1])), call, description)
        return call["id"] if text.startswith("BYE ") else None

    def _remember(self, endpoint: Endpoint, call: dict[str, str], description: str) -> None:
        media = self._media.pop(endpoint, None)
        if media is None or media.call["id"] != call["id"]:
            media = Media(call)
        for payload_type, name, rate, channels in _RTPMAP.findall(description):
            narrowband = rate == "8000" and channels in ("", "1")
            media.encodings[int(payload_type)] = name.lower() if narrowband else f"{name.lower()}/{rate}"
        self._media[endpoint] = media
        if len(self._media) > _REMEMBERED_ENDPOINTS:
            self._media.popitem(last=False)


def find_sip(packets: Packets, datagrams: Datagrams, first_number: int) -> list[tuple[int, bytes]]:
    """The number and the bytes of the packets that open a SIP message of interest."""
    ends = np.minimum(datagrams.ends, packets.ends[datagrams.rows])
    found = np.isin(Octets(packets.data).number(datagrams.starts, 4), _OPENINGS) & (ends - datagrams.starts > 4)
    places = zip(*(x[found].tolist() for x in (datagrams.rows, datagrams.starts, ends)), strict=True)
    return [(first_number + row, packets.data[start:end]) for row, start, end in places]
