"""All the calls of a capture, looked up by the addresses that their media uses."""

from collections import OrderedDict, deque
from collections.abc import Hashable
from typing import NamedTuple, TypeVar

import numpy as np

from keras_steg.formats.captures.network import Datagrams
from keras_steg.formats.captures.sip.dialogs import METHODS, Dialog, Moment
from keras_steg.formats.captures.sip.matching import Route, fit, public_endpoints
from keras_steg.formats.captures.sip.messages import parse_message
from keras_steg.formats.captures.sip.transport import Transport
from keras_steg.formats.events import Endpoint

_REMEMBERED = 100_000  # dialogs, and as many endpoints
_CLAIMS_ON_AN_ENDPOINT = 256  # some servers take all their calls on one port

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class Claim(NamedTuple):
    """A dialog announced an endpoint or an SSRC."""

    dialog: Dialog
    moment: Moment


def _remember(table: OrderedDict[_Key, _Value], key: _Key, value: _Value) -> _Value:
    table[key] = value
    table.move_to_end(key)
    if len(table) > _REMEMBERED:
        table.popitem(last=False)
    return value


class Signalling:
    """Streams are read later than the SIP beside them, so every question names the packet that it is about."""

    def __init__(self) -> None:
        self._transport = Transport()
        self._dialogs: OrderedDict[str, Dialog] = OrderedDict()
        self._claims: OrderedDict[Endpoint | int, deque[Claim]] = OrderedDict()
        self._key_exchanges: OrderedDict[Endpoint, None] = OrderedDict()
        self.is_media_port = np.zeros(2**16, bool)  # whether any SDP has announced it

    def read(self, datagrams: Datagrams) -> np.ndarray:
        """Follows the SIP among the datagrams, and returns which of them it was in."""
        carries_sip = self._transport.carries_sip(datagrams)
        for row in np.flatnonzero(carries_sip).tolist():
            moment = Moment(int(datagrams.numbers[row]), float(datagrams.times[row]))
            for message in self._transport.messages(datagrams, row):
                self._follow(message.data, moment, datagrams.endpoints(row)[0].address)
        return carries_sip

    def _follow(self, data: bytes, moment: Moment, source: bytes) -> None:
        message = parse_message(data)
        if not message or message.method not in METHODS:
            return
        dialog = self._dialogs.get(message.call_id)
        if not dialog or dialog.is_followed_by(message):
            dialog = Dialog(message)
        _remember(self._dialogs, message.call_id, dialog)
        for announcement in dialog.read(message, moment, source):
            media = announcement.media
            keys: set[Endpoint | int] = {*media.endpoints, *public_endpoints(announcement), *media.ssrcs}
            for key in keys:
                claims = self._claims.get(key) or deque(maxlen=_CLAIMS_ON_AN_ENDPOINT)
                _remember(self._claims, key, claims).append(Claim(dialog, moment))
            self.is_media_port[media.port] = True

    def note_key_exchanges(self, datagrams: Datagrams) -> None:
        for row in range(len(datagrams)):
            for endpoint in datagrams.endpoints(row):
                _remember(self._key_exchanges, endpoint, None)

    def saw_key_exchange(self, route: Route) -> bool:
        return route.source in self._key_exchanges or route.destination in self._key_exchanges

    def claims(self, route: Route) -> list[Claim]:
        """All that are remembered on either endpoint or, if there are none, on the SSRC."""
        on_endpoints = [*self._claims.get(route.source, ()), *self._claims.get(route.destination, ())]
        return on_endpoints or list(self._claims.get(route.ssrc, ()) if route.ssrc else ())

    def owner(self, route: Route, number: int) -> Claim | None:
        """The call that a stream beginning with that packet belongs to: the one that fits best, then the newest."""
        standing = [
            claim
            for claim in self.claims(route)
            if claim.moment.number <= number and not (claim.dialog.ended and claim.dialog.ended.number < number)
        ]
        return max(standing, key=lambda claim: (fit(claim.dialog, route).strength, claim.moment), default=None)
