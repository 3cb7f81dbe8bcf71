"""Whole calls, with their SIP and both directions, for the samples and the tests."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import hiding
import numpy as np

from keras_steg.codecs import CODECS
from keras_steg.formats.captures.writing import Address, Timed, ethernet, udp

SIP_PORT = 5060
_PACKET_SECONDS = 0.02


@dataclass
class Dialog:
    """Side 0 is the caller, and side 1 the callee."""

    call_id: str
    caller: str
    callee: str
    caller_media: Address
    callee_media: Address
    codec: str = "g729"
    profile: str = "RTP/AVP"
    ssrcs: tuple[int, int] | None = None  # by default they follow from the Call-ID

    def route(self, side: int) -> tuple[Address, Address]:
        """The source and the destination of that side's media."""
        return (self.callee_media, self.caller_media) if side else (self.caller_media, self.callee_media)

    def sip_route(self, side: int) -> tuple[Address, Address]:
        source, destination = self.route(side)
        return (source[0], SIP_PORT), (destination[0], SIP_PORT)

    def ssrc(self, side: int) -> int:
        return self.ssrcs[side] if self.ssrcs else zlib.crc32(f"{side}{self.call_id}".encode())

    def _sdp(self, side: int) -> str:
        (host, port), kind = self.route(side)[0], CODECS[self.codec].payload_type
        address = f"IN IP{6 if ':' in host else 4} {host}"
        lines = ["v=0", f"o=- 1 1 {address}", "s=-", f"c={address}", "t=0 0", f"m=audio {port} {self.profile} {kind}"]
        return "\r\n".join([*lines, f"a=rtpmap:{kind} {self.codec.upper()}/8000", ""])

    def message(self, method: str, is_response: bool = False) -> bytes:
        """The caller's request, or the callee's 200 to it."""
        body = self._sdp(is_response) if method == "INVITE" else ""
        lines = [
            "SIP/2.0 200 OK" if is_response else f"{method} sip:{self.callee}@example.net SIP/2.0",
            f"Via: SIP/2.0/UDP example.com;branch=z9hG4bK{self.ssrc(0):x}{method}",
            f"From: <sip:{self.caller}@example.com>;tag=1",
            f"To: <sip:{self.callee}@example.net>" + ";tag=2" * (is_response or method != "INVITE"),
            f"Call-ID: {self.call_id}",
            f"CSeq: {2 if method == 'BYE' else 1} {method}",
            *(["Content-Type: application/sdp"] if body else []),
            f"Content-Length: {len(body)}",
        ]
        return "\r\n".join([*lines, "", body]).encode()

    def messages(self, start: float, end: float) -> list[tuple[float, int, bytes]]:
        """The time, the side and the text of each, around media that lasts from `start` to `end`."""
        steps = [(start - 0.3, "INVITE", 0), (start - 0.2, "INVITE", 1), (start - 0.1, "ACK", 0)]
        steps += [(end + 0.05, "BYE", 0), (end + 0.1, "BYE", 1)]
        return [(time, side, self.message(method, bool(side))) for time, method, side in steps]

    def rtp(self, side: int, payload: np.ndarray, fields: Callable[[int], dict] = lambda number: {}) -> list[bytes]:
        """`fields` gives more of each packet's header, as `hiding.packet` takes them."""
        codec = CODECS[self.codec]
        steps, kind, ssrc = codec.steps(_PACKET_SECONDS), int(codec.payload_type or 0), self.ssrc(side).to_bytes(4)
        return [
            hiding.packet(payload[first : first + steps].tobytes(), number, kind, ssrc=ssrc, **fields(number))
            for number, first in enumerate(range(0, len(payload), steps))
        ]

    def media(self, side: int, start: float, packets: Sequence[bytes]) -> list[Timed]:
        """As IP packets."""
        times = start + 0.005 * side + _PACKET_SECONDS * np.arange(len(packets))
        return [(float(time), udp(packet, *self.route(side))) for time, packet in zip(times, packets, strict=True)]

    def over_udp(self, start: float, *sides: Sequence[bytes]) -> list[Timed]:
        """The whole call as IP packets, from the RTP packets of each side."""
        end = start + _PACKET_SECONDS * max(map(len, sides))
        packets = [(time, udp(text, *self.sip_route(side))) for time, side, text in self.messages(start, end)]
        return sorted(packets + [one for side, own in enumerate(sides) for one in self.media(side, start, own)])

    def whole(self, start: float, *sides: Sequence[bytes]) -> list[Timed]:
        """The same on Ethernet."""
        return [(time, ethernet(packet)) for time, packet in self.over_udp(start, *sides)]
