"""Follows one call's SIP messages: who called whom, what media each side announced, and when it ended."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_steg.formats.captures.sip.messages import Message
from keras_steg.formats.captures.sip.sdp import Media, parse_sdp
from keras_steg.formats.events import Endpoint

CALLER, CALLEE = "caller", "callee"
OTHER_SIDE = {CALLER: CALLEE, CALLEE: CALLER}
METHODS = ("INVITE", "ACK", "UPDATE", "PRACK", "BYE", "CANCEL")  # those that bear on a call's media
_MOST_ANNOUNCEMENTS = _MOST_FLOWS = 64
_RINGING = (180, 181, 182, 183)


class Moment(NamedTuple):
    number: int  # of a packet in the capture
    time: float

    @classmethod
    def of(cls, packet: np.void) -> "Moment":
        return cls(int(packet["number"]), float(packet["time"]))


@dataclass(eq=False)
class Announcement:
    """One media description, as one side of the call sent it."""

    side: str
    media: Media
    moment: Moment
    hosts: tuple[bytes, ...]  # that the message came from; behind NAT, the public address is among them
    transaction: tuple[str, str]  # the side that made the request, and its CSeq
    answered: float | None  # when; None for an offer that still waits for its answer


class Dialog:
    def __init__(self, first: Message) -> None:
        self.call_id = first.call_id
        self.caller, self.callee = first.origin, first.target
        # If the capture begins in mid-call, the first request may be the callee's, and the sides may be swapped.
        self.began: Moment | None = None
        self.ended: Moment | None = None
        self.announcements: deque[Announcement] = deque(maxlen=_MOST_ANNOUNCEMENTS)
        self.flows: deque[tuple[Endpoint, Endpoint]] = deque(maxlen=_MOST_FLOWS)  # of its streams: from and to
        self._answered = self._hung_up = False

    def is_followed_by(self, message: Message) -> bool:
        """Whether the message begins a new call under the same Call-ID, as after a challenge for a password."""
        return bool(self.ended) and (message.method, message.status, message.target.tag) == ("INVITE", None, None)

    def read(self, message: Message, moment: Moment, source: bytes) -> list[Announcement]:
        """Returns what the message announces. `source` is the address that it came from."""
        requester = self._requester(message)
        transaction = requester, message.sequence
        self._follow_state(message, moment)
        if message.status and message.status >= 300:
            self._withdraw(transaction)
            return []

        is_offer = message.status is None and message.method in ("INVITE", "UPDATE")
        if message.status is None:
            side, hosts = requester, (source, *filter(None, [message.public_address]))
        else:
            side, hosts = OTHER_SIDE[requester], (source,)
        announced = [
            Announcement(side, media, moment, hosts, transaction, None if is_offer else moment.time)
            for media in parse_sdp(message.body)
        ]
        if announced and not is_offer:
            for offer in self.announcements:
                if offer.transaction == transaction and offer.answered is None:
                    offer.answered = moment.time
        for announcement in announced:
            if not self._repeats(announcement):
                self.announcements.append(announcement)
        return announced

    def _requester(self, message: Message) -> str:
        """From names whoever made the request, so the callee's requests have From and To swapped."""
        origin, target = message.origin, message.target
        if origin == self.caller:
            return CALLER
        has_callers_tag = target.tag is not None and target.tag == self.caller.tag
        names_swapped = (origin.name, target.name) == (self.callee.name, self.caller.name)
        return CALLEE if has_callers_tag or names_swapped else CALLER

    def _follow_state(self, message: Message, moment: Moment) -> None:
        is_invite, status = message.method == "INVITE", message.status or 0
        # Only the first INVITE lacks a To tag, and only it makes a phone ring.
        if is_invite and not self.began and (message.target.tag is None or status in _RINGING):
            self.began = moment if self._requester(message) == CALLER else None
        if message.method == "BYE" and not self._hung_up:
            self._hung_up, self.ended = True, moment
        elif self._hung_up:
            return
        elif is_invite and 200 <= status < 300:
            self._answered, self.ended = True, None  # a call that rang on several phones, and failed on another
        elif self.began and not self._answered and (message.method == "CANCEL" or (is_invite and status >= 300)):
            self.ended = self.ended or moment

    def _withdraw(self, transaction: tuple[str, str]) -> None:
        """An offer in mid-call that is refused changes nothing."""
        if self._answered or not self.began:
            for offer in list(self.announcements):
                if offer.transaction == transaction and offer.answered is None:
                    self.announcements.remove(offer)

    def _repeats(self, new: Announcement) -> bool:
        """Retransmissions and session timers say the same again and again."""
        alike = (
            old for old in reversed(self.announcements) if (old.side, old.media.port) == (new.side, new.media.port)
        )
        newest = next(alike, None)
        return newest is not None and (newest.media, newest.hosts) == (new.media, new.hosts)
