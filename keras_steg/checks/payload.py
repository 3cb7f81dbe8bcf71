"""Payloads that aren't in the codec they are sent as: overwritten packets, LACK and TranSteg."""

from collections import deque
from typing import NamedTuple

import numpy as np

from keras_steg.checks.check import Context, Finding, Outcome, register_check
from keras_steg.checks.content import foreign, plans, randomness
from keras_steg.checks.content.packet_check import PacketCheck, timestamp_steps, usual
from keras_steg.checks.content.random_data import RandomData
from keras_steg.checks.content.trail import Rows, Trail
from keras_steg.codecs import CODECS
from keras_steg.formats.events import Arrived, Encryption, Note, Stream

_FEWEST_PACKETS = 25  # in a batch, and in a stream of nothing but random payloads
_FEWEST_FOR_COLUMNS, _USUAL_FOR_COLUMNS = 100, 1000  # packets that are tested together
_LATE_SECONDS = 0.06  # after a packet that was sent later
_SHORT_STRETCH, _FLANK = 4, 10  # packets
# A few packets may be damaged on their way. These many, within `_REMEMBERED` packets, are not.
_FEWEST_STRETCHES, _FEWEST_LATE, _FEWEST_IN_A_ROW = 8, 4, 12
_REMEMBERED = 3000
_LEAST_NATS = 16.0


class _Suspects(NamedTuple):
    """The packets of one batch that fail the codec's checks, or came late together with such."""

    last_index: int  # of the batch's last packet
    rows: Rows
    stretches: int  # short ones
    late: int
    in_a_row: int  # the longest stretch that has good packets on both sides
    nats: float


def _came_late(times: np.ndarray) -> np.ndarray:
    return times - np.minimum.accumulate(times[::-1])[::-1] > _LATE_SECONDS


@register_check
class Payload(PacketCheck):
    looks_for = "foreign payloads"

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self._codec = CODECS[stream.codec or ""]
        self._recent: deque[_Suspects] = deque(maxlen=16)
        self._random: dict[str, RandomData] = {}  # by how it lies: `among`, `within`, `after` or `throughout`
        self._joined: Trail | None = None
        self._failing = 0

    @classmethod
    def applies(cls, stream: Stream) -> bool:
        return stream.source is not None and stream.codec in CODECS and CODECS[stream.codec].chance_valid < 1

    def take_batch(self, batch: Arrived) -> None:
        table, codec = batch.packets.table, self._codec
        if len(table) < _FEWEST_PACKETS:
            return
        if codec.sid_bytes and not self.looks_encrypted:
            self._take_descriptors(batch)
        late = _came_late(table["time"])
        has_suspects = bool(batch.garbled.any() or late.any())
        if not has_suspects and codec.step_shape:
            return
        # A payload that is longer than its timestamp says ends in SRTP's tag, or is in another codec.
        ticks = max(usual(timestamp_steps(table)), 0)
        frames = round(ticks / codec.clock_rate / codec.frame_seconds)
        size = frames * codec.steps_per_frame * codec.step_bytes
        chosen = batch.is_audio & (table["size"] == size) & (table["captured"] == size)
        if not size or np.count_nonzero(chosen) < max(_FEWEST_PACKETS, np.count_nonzero(batch.is_audio) / 3):
            return
        packets = batch.packets if chosen.all() else batch.packets[chosen]
        payloads = packets.payload_bytes().reshape(len(packets), size)
        if not codec.step_shape and self._take_columns(packets.table, payloads):
            return
        if has_suspects and self.looks_encrypted and randomness.is_random(payloads[:: len(payloads) // 64 + 1].ravel()):
            self._count("throughout", self._rows(packets.table, payloads))
        elif has_suspects:
            self._take_suspects(packets.table, payloads.reshape(len(packets), frames, -1), late[chosen])

    def _take_descriptors(self, batch: Arrived) -> None:
        """A silence descriptor follows frames only where speech ends, so most packets can't have one."""
        table, codec = batch.packets.table, self._codec
        has_one = (
            batch.is_audio & (table["size"] > codec.step_bytes) & (table["size"] % codec.step_bytes == codec.sid_bytes)
        )
        if 2 * np.count_nonzero(has_one) > len(table):
            packets = batch.packets[has_one & (table["captured"] == table["size"])]
            tails = np.frombuffer(b"".join(payload[-codec.sid_bytes :] for payload in packets.payloads()), np.uint8)
            if randomness.is_random(tails):
                self._count("after", self._rows(packets.table, tails.reshape(len(packets), -1)))

    def _take_columns(self, table: np.ndarray, payloads: np.ndarray) -> bool:
        """Whether fixed places of the payloads are random. Parts are tested apart, as that may last only a while."""
        if len(table) < _FEWEST_FOR_COLUMNS:
            return False
        is_found, parts = False, max(round(len(table) / _USUAL_FOR_COLUMNS), 1)
        for rows, own in zip(np.array_split(table, parts), np.array_split(payloads, parts), strict=True):
            is_likely = foreign.may_have_random_columns(own[:: len(own) // _FEWEST_FOR_COLUMNS])
            if is_likely and (columns := foreign.random_columns(own)) is not None:
                self._count("within", self._rows(rows, own[:, columns]))
                is_found = True
        return is_found

    def _rows(self, table: np.ndarray, payloads: np.ndarray) -> Rows:
        return self.rows(table, payloads.ravel(), np.full(len(table), payloads[0].size))

    def _count(self, layout: str, rows: Rows) -> None:
        self._random.setdefault(layout, RandomData(self.context.recovering)).add(rows)

    def _take_suspects(self, table: np.ndarray, frames: np.ndarray, late: np.ndarray) -> None:
        """`frames` is uint8 `[packets, frames, bytes]`."""
        codec = self._codec
        failing = ~codec.valid(frames) & (np.ptp(frames, axis=2) > 0)  # a blank frame stands for a lost one
        bad = failing.any(1)
        if not bad.any() or bad.all():
            return
        self._failing += int(bad.sum())
        if not 3 * (bad & late).sum() >= late.sum() >= 2:  # the network delays packets whatever they hold
            late = np.zeros_like(late)
        stretches = foreign.stretches(failing, codec)
        suspect = bad | late
        for stretch in stretches:
            suspect[stretch[0] : stretch[-1]] |= len(stretch) >= _FEWEST_IN_A_ROW
        beside = np.convolve(suspect, np.ones(2 * _FLANK + 1, bool), "same") & ~suspect
        if not codec.step_shape and foreign.is_noisy(frames[beside].ravel()):
            return
        # One failing frame of samples stands for itself. A coded frame may pass by chance, so its packet is taken.
        taken = np.broadcast_to(suspect[:, None], failing.shape) if codec.step_shape else failing
        rows = taken.any(1)
        inner = [len(run) for run in stretches if run[0] >= _FLANK and run[-1] + _FLANK < len(bad)]
        self._weigh(
            _Suspects(
                last_index=int(table["index"][-1]),
                rows=self.rows(table[rows], frames[taken].ravel(), taken[rows].sum(1) * frames.shape[2]),
                stretches=sum(len(stretch) <= _SHORT_STRETCH for stretch in stretches),
                late=int((bad & late).sum()),
                in_a_row=max(inner, default=0) if self.stream.encryption is not Encryption.POSSIBLE else 0,
                nats=foreign.strangeness(frames[taken], frames[~suspect], codec),
            )
        )
        if codec.step_shape:  # too short to hold a readable message each
            self._joined = self._joined or Trail(plans.PLAIN, self.window, self.context.recovering, by_packet=True)
            self._joined.add(self._rows(table[suspect], frames[suspect]))

    def _weigh(self, newest: _Suspects) -> None:
        self._recent.append(newest)
        recent = self._recent
        while abs(newest.last_index - recent[0].last_index) > _REMEMBERED:
            recent.popleft()
        enough = (
            "among" in self._random
            or sum(each.stretches for each in recent) >= _FEWEST_STRETCHES
            or sum(each.late for each in recent) >= _FEWEST_LATE
            or newest.in_a_row >= _FEWEST_IN_A_ROW
        )
        is_strange = enough and sum(each.nats for each in recent) >= _LEAST_NATS
        if is_strange and randomness.is_random(np.concatenate([each.rows.data for each in recent])):
            while recent:
                self._count("among", recent.popleft().rows)

    def close(self) -> None:
        super().close()
        if self._joined:
            self._joined.close()

    def _findings(self) -> list[Finding]:
        name, found = self._codec.name, []
        if self._joined and not self.looks_encrypted:
            found += self._joined.findings(lambda _: ("payload", f"the payloads that aren't {name}, joined"))
        if (among := self._random.get("among")) and not found:
            found.append(among.finding("payload", f"{among.count} payloads", f"while those around them are {name}"))
        if within := self._random.get("within"):
            where = f"about {round(within.size / within.count)} fixed places of each payload"
            found.append(within.finding("payload", where, f"which neither {name} nor encryption gives"))
        if after := self._random.get("after"):
            where = f"the {self._codec.sid_bytes} bytes after the frames of {after.count} payloads"
            found.append(after.finding("payload", where, "where a silence descriptor would lie if speech ended there"))
        if (throughout := self._random.get("throughout")) and (why := self._not_encrypted_because()):
            found.append(throughout.finding("payload", f"{throughout.count} payloads that are sent as {name}", why))
        return found

    def _not_encrypted_because(self) -> str | None:
        if self.stream.encryption is Encryption.NONE:
            return "though SDP announces no encryption, no handshake was seen, and they have no tag as SRTP's do"
        if self.stream.encryption is Encryption.UNKNOWN and self.stream.amid_plain:
            return "with plain audio before and after them, and with no tag as SRTP's have"
        return None

    def conclude(self) -> Outcome:
        if (findings := self._findings()) or self._failing < _FEWEST_STRETCHES or self.looks_encrypted:
            return Outcome(tuple(findings))
        if not self._codec.always_valid:
            return Outcome()
        detail = f"{self._failing} packets fail the checks of {self._codec.name}, as bit errors make them do"
        return Outcome(notes=(Note("damaged-payloads", detail),))
