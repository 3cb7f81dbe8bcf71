"""Picks one call's packets from the spool, and makes a capture of them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from keras_steg.formats.captures.containers import is_pcapng
from keras_steg.formats.events import Endpoint, Stream
from keras_steg.outputs.saving.spool import Copy, Spool, flow_key

MARGIN_SECONDS = 2.0  # before and after a stream, in which handshakes and RTCP on its ports count as its call's

_Flow = tuple[Endpoint, Endpoint]


def flows_of(stream: Stream) -> list[_Flow]:
    """Both directions between its ports, and between RTCP's."""
    if not (stream.source and stream.destination):
        return []
    rtp = stream.source, stream.destination
    rtcp = stream.source.for_rtcp, stream.destination.for_rtcp
    return [rtp, rtp[::-1], rtcp, rtcp[::-1]]


def period_of(stream: Stream) -> tuple[float, float]:
    return (stream.start or 0.0) - MARGIN_SECONDS, (stream.end or 0.0) + MARGIN_SECONDS


def _in_streams(datagrams: np.ndarray, flow: _Flow, streams: Iterable[Stream]) -> np.ndarray:
    """bool `[datagrams]`: which are RTP packets of those streams."""
    found = np.zeros(len(datagrams), bool)
    for stream in streams:
        if stream.packets and (stream.source, stream.destination) == flow:
            is_within = (datagrams["number"] >= stream.packets[0]) & (datagrams["number"] <= stream.packets[1])
            found |= is_within if stream.ssrc is None else is_within & (datagrams["ssrc"] == stream.ssrc)
    return found & datagrams["is_rtp"]


def _seconds_from(times: np.ndarray, streams: Sequence[Stream]) -> np.ndarray:
    """How far each time lies from the nearest of the streams."""
    starts, ends = np.reshape([(stream.start or 0.0, stream.end or 0.0) for stream in streams], (-1, 2)).T
    return np.maximum(starts - times[:, None], times[:, None] - ends).clip(0).min(1, initial=np.inf)


def _choose(flow: _Flow, own: Sequence[Stream], others: Sequence[Stream], datagrams: np.ndarray) -> np.ndarray:
    """bool `[datagrams]`: which of a flow's are the call's, where `others` of other calls use the same ports."""
    is_certainly_own = _in_streams(datagrams, flow, (stream for stream in own if stream.ssrc is not None))
    is_of_others = _in_streams(datagrams, flow, others)
    # The rest is RTCP, key exchanges, and second copies from a mirror port. An SSRC tells whose, or else the time.
    has_own_ssrc = np.isin(datagrams["ssrc"], [stream.ssrc for stream in own if stream.ssrc is not None])
    has_other_ssrc = np.isin(datagrams["ssrc"], [stream.ssrc for stream in others if stream.ssrc is not None])
    own_distance = _seconds_from(datagrams["time"], own)
    is_nearest = own_distance < _seconds_from(datagrams["time"], others)
    is_likely_own = np.where(has_own_ssrc != has_other_ssrc, has_own_ssrc, is_nearest)
    is_likely_own &= own_distance <= MARGIN_SECONDS
    return is_certainly_own | (~is_of_others & (_in_streams(datagrams, flow, own) | is_likely_own))


def packets_of_call(spool: Spool, input_number: int, own: Sequence[Stream], others: Sequence[Stream]) -> list[Copy]:
    """Its SIP and its media, in the order of the capture. `others` are other calls' streams on any of its ports."""
    call = own[0].call
    copies = list(spool.copies(input_number, call.id)) if call else []
    for flow in {flow for stream in own for flow in flows_of(stream)}:
        its_own = [stream for stream in own if flow in flows_of(stream)]
        starts, ends = zip(*map(period_of, its_own), strict=True)
        start, end = min(starts), max(ends)
        near = (stream for stream in others if period_of(stream)[0] <= end and period_of(stream)[1] >= start)
        choose = partial(_choose, flow, its_own, [stream for stream in near if flow in flows_of(stream)])
        copies += spool.copies(input_number, flow_key(*flow), (start, end), choose)
    return sorted({copy[0]: copy for copy in copies}.values())


def _with_headers(copies: Iterable[Copy]) -> Iterator[bytes]:
    written = b""
    for _, header, record in copies:
        if header != written:  # a pcapng's grows by an interface, or begins a new section
            yield header.removeprefix(written)
            written = header
        yield record


def as_captures(copies: Iterable[Copy]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The suffix and the bytes of a capture. There are several only for joined files that differ in format."""
    for header, sharing in groupby(copies, lambda copy: None if is_pcapng(copy[1]) else copy[1]):
        yield ".pcap" if header else ".pcapng", _with_headers(sharing)
