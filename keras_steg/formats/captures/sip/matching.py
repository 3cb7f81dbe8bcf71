"""How well a stream's addresses fit a call, and so which side sent it."""

from enum import IntEnum
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from keras_steg.formats.captures.sip.dialogs import CALLEE, CALLER, OTHER_SIDE, Announcement, Dialog
from keras_steg.formats.events import Endpoint

# RFC 1918, carriers' NAT (RFC 6598), link-local and unique local addresses
_BEHIND_NAT = [
    ip_network(network)
    for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7")
]


class Route(NamedTuple):
    source: Endpoint
    destination: Endpoint
    ssrc: int | None = None


class _Match(IntEnum):
    """Of one endpoint of a stream with what one side of a call announced."""

    CONTRADICTED = 0
    POSSIBLE = 2  # that side's SDP wasn't seen, or it names an address behind NAT
    SAME_HOST = 3
    TRANSLATED = 6  # the announced port, at the address that the side's SIP came from
    EXACT = 7


class Fit(NamedTuple):
    strength: int  # only for comparing calls
    sender: str | None  # the side, if the addresses show it
    names_source: bool  # False if only the destination shows it, as when the sender is behind NAT


@lru_cache(1024)
def _is_private(address: bytes) -> bool:
    return any(ip_address(address) in network for network in _BEHIND_NAT)


def _may_be_translated(announcement: Announcement) -> bool:
    address = announcement.media.address
    return address is None or _is_private(address)


def public_endpoints(announcement: Announcement) -> list[Endpoint]:
    """Where media from behind NAT appears, if the NAT keeps its port."""
    hosts = announcement.hosts if _may_be_translated(announcement) else ()
    return [Endpoint(host, announcement.media.port) for host in hosts]


def _match(announcement: Announcement, endpoint: Endpoint) -> _Match:
    announced = announcement.media.endpoints
    if endpoint in announced:
        return _Match.EXACT
    if endpoint in public_endpoints(announcement):
        return _Match.TRANSLATED
    if endpoint.address in (*announcement.hosts, *(other.address for other in announced)):
        return _Match.SAME_HOST
    if _may_be_translated(announcement) and not _is_private(endpoint.address):
        return _Match.POSSIBLE
    return _Match.CONTRADICTED


def knows_both_hosts(dialog: Dialog, route: Route) -> bool:
    """Whether the call has named both of them, or has had media between them."""

    def is_named(endpoint: Endpoint) -> bool:
        return any(_match(one, endpoint) >= _Match.SAME_HOST for one in dialog.announcements)

    hosts = {route.source.address, route.destination.address}
    has_used_them = any(hosts == {source.address, destination.address} for source, destination in dialog.flows)
    return has_used_them or (is_named(route.source) and is_named(route.destination))


def fit(dialog: Dialog, route: Route) -> Fit:
    """Tries both sides as the sender. A stream from an address that neither side owns has none."""

    def match(side: str, endpoint: Endpoint) -> _Match:
        matches = (_match(one, endpoint) for one in dialog.announcements if one.side == side)
        return max(matches, default=_Match.POSSIBLE)

    sources, strengths = {}, {}
    for side in (CALLER, CALLEE):
        names_ssrc = any(one.side == side and route.ssrc in one.media.ssrcs for one in dialog.announcements)
        sources[side] = _Match.EXACT if names_ssrc else match(side, route.source)
        strengths[side] = sources[side] + match(OTHER_SIDE[side], route.destination)
    likelier = max(strengths, key=strengths.__getitem__)
    is_clear = strengths[CALLER] != strengths[CALLEE] and sources[likelier] != _Match.CONTRADICTED
    return Fit(strengths[likelier], likelier if is_clear else None, sources[likelier] > _Match.POSSIBLE)
