"""Ties one RTP stream to its call, and notices when its ports have passed to another."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from keras_steg.formats.captures.sequencing import Numbering, sequence_distance
from keras_steg.formats.captures.sip.dialogs import Announcement, Dialog, Moment
from keras_steg.formats.captures.sip.matching import Route, fit
from keras_steg.formats.captures.sip.signalling import Signalling
from keras_steg.formats.events import Call, Encryption, Side

_PAUSE_SECONDS = 1.0
_SEQUENCE_LEAP = 100
_SIGNALLING_LAG_SECONDS = 2.0  # by which media may come before its SIP, or go on after it


class Attribution:
    def __init__(self, signalling: Signalling, route: Route, first: np.void) -> None:
        """`first` is the stream's first packet, as a row of `PACKET`."""
        self._signalling, self.route = signalling, route
        self._start = self.last = Moment.of(first)
        self.last_numbering = Numbering.of(first)
        self.dialog: Dialog | None = None
        self._has_rival = False  # another host was the first to send to its destination in this call
        if claim := signalling.owner(route, self._start):
            self._join(claim.dialog)

    def _join(self, dialog: Dialog) -> None:
        self.dialog = dialog
        source, destination, _ = self.route
        if (source, destination) not in dialog.flows:
            dialog.flows.append((source, destination))
        first_source = next(start for start, end in dialog.flows if end == destination)
        self._has_rival = first_source.address != source.address

    def follow(self, table: np.ndarray, longest_pause: float) -> int:
        """Takes packets in the order of arrival. Returns how many of them, from the first on, are still this stream's.

        A stream that runs on without a break stays with its call until that has ended and another has claimed it.
        """
        self.adopt()
        numbers, times, sequences = table["number"], table["time"], table["sequence"]
        pauses = np.diff(times, prepend=self.last.time)
        steps = sequence_distance(sequences, np.append(self.last_numbering.sequence, sequences[:-1]))
        leaps = np.abs(steps) > _SEQUENCE_LEAP
        count = self._first_after_handover(numbers)
        for place in np.flatnonzero((pauses > _PAUSE_SECONDS) | leaps).tolist():
            moment, pause = Moment.of(table[place]), float(pauses[place])
            if place >= count:
                break
            if pause > longest_pause or self._ends_at_break(moment, pause, bool(leaps[place])):
                count = place
                break
        if count:
            self.last = Moment.of(table[count - 1])
            self.last_numbering = Numbering.of(table[count - 1])
        return count

    def adopt(self) -> None:
        """SDP that comes after the stream began names its call only if that call was already running."""
        if self.dialog:
            return
        for claim in self._signalling.claims(self.route):
            dialog, nearest_time = claim.dialog, min(max(claim.moment.time, self._start.time), self.last.time)
            is_later_call = dialog.began and dialog.began.time > self._start.time + _SIGNALLING_LAG_SECONDS
            is_earlier_call = dialog.ended and dialog.ended.time <= self._start.time
            if claim.holds_for(self.route, nearest_time) and not (is_later_call or is_earlier_call):
                self._join(dialog)
                return

    def _first_after_handover(self, numbers: np.ndarray) -> int:
        """The first packet after the call has ended and another has announced its ports; else the packets' count."""
        ended = self.dialog and self.dialog.ended
        if not ended:
            return len(numbers)
        since = max(ended.number, self._start.number)
        later = [
            moment.number
            for dialog, moment in self._signalling.claims(self.route)
            if dialog is not self.dialog and moment.number > since
        ]
        return int(np.searchsorted(numbers, min(later))) if later else len(numbers)

    def _ends_at_break(self, moment: Moment, pause: float, leapt: bool) -> bool:
        """Whether the packet after a pause, or after a leap of its sequence number, belongs to another call or none."""
        if self.dialog and self.dialog.ended and self._start.number < self.dialog.ended.number < moment.number:
            return True
        claim = self._signalling.owner(self.route, moment)
        if not claim or claim.dialog is self.dialog or claim.moment.number < self._start.number:
            return False
        # Speech pauses by itself, so a pause counts only if the other call was announced at about that time.
        return leapt or claim.moment.time > moment.time - pause - _SIGNALLING_LAG_SECONDS

    @property
    def call(self) -> Call | None:
        if not (dialog := self.dialog):
            return None
        best = fit(dialog, self.route)
        sender = best.sender if dialog.began and (best.names_source or not self._has_rival) else None
        return Call(dialog.call_id, dialog.caller.name, dialog.callee.name, cast(Side | None, sender))

    @property
    def encryption(self) -> Encryption:
        announcements = self.dialog.announcements if self.dialog else ()
        if self._signalling.saw_encryption(self.route) or any(one.media.may_be_encrypted for one in announcements):
            return Encryption.POSSIBLE
        return Encryption.NONE if self.dialog and fit(self.dialog, self.route).sender else Encryption.UNKNOWN

    @property
    def seconds_after_hang_up(self) -> float:
        """How long the stream has outlived its call, if that is longer than packets on their way explain."""
        seconds = self.last.time - self.dialog.ended.time if self.dialog and self.dialog.ended else 0.0
        return seconds if seconds > _SIGNALLING_LAG_SECONDS else 0.0

    def descriptions(self) -> Iterator[list[Announcement]]:
        """The announcements that may name the stream's payload types, in groups: the receiver's count first."""
        everything = list(self.dialog.announcements) if self.dialog else []
        of_receiver = [one for one in everything if self.route.destination in one.media.endpoints]
        of_sender = [one for one in everything if self.route.source in one.media.endpoints]
        kinds = {one.media.kind for one in of_receiver + of_sender} or {"audio"}
        yield of_receiver
        yield of_sender
        yield [one for one in everything if one.media.kind in kinds]
