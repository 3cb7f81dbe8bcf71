"""What the checks on RTP packets share: batches that are worth their fixed cost, and the pace of speech."""

import numpy as np

from keras_steg.checks.check import Check, Context
from keras_steg.checks.content.trail import Rows, Window
from keras_steg.codecs import CODECS
from keras_steg.formats.events import Arrived, Encryption, Stream
from keras_steg.formats.rtp_packets import RtpPackets

_BATCH = 250  # packets
_WINDOW = Window(new_bytes=2**17, new_packets=4000, kept_bytes=2**13, kept_packets=400)
_LIVE_WINDOW = _WINDOW._replace(new_packets=_BATCH, kept_packets=500)
# Ticks from one packet of speech to the next: 10 to 60 ms, at clocks of 8 to 48 kHz. Video and text have others.
_SPEECH_STEPS = np.array([80, 160, 240, 320, 400, 441, 480, 640, 800, 882, 960, 1280, 1440, 1920, 2880])
_TICKS_OFF = 16
_CARRY_DATA = ("clearmode", "t140", "t140c", "t38")  # paced like speech, and meant for text and files


def timestamp_steps(table: np.ndarray) -> np.ndarray:
    """int `[packets - 1]`: from each packet to the next, across a wrap."""
    timestamps = table["timestamp"]
    return (timestamps[1:] - timestamps[:-1]).astype(np.int32)


def usual(values: np.ndarray) -> int:
    """The median, and one of the values."""
    return int(np.sort(values)[len(values) // 2])


class PacketCheck(Check):
    """Hands a subclass the packets in batches, in the order of sending."""

    def __init__(self, stream: Stream, context: Context) -> None:
        super().__init__(stream, context)
        self.window = _LIVE_WINDOW if context.live else _WINDOW
        self._waiting: list[Arrived] = []
        self._waiting_packets = 0
        self._paced_like_speech = False

    def take_packets(self, arrived: Arrived) -> None:
        self._waiting_packets += len(arrived.packets)
        if self._waiting_packets < _BATCH and arrived.packets.table.base is not None:
            arrived = Arrived(arrived.stream_id, arrived.packets.copy(), arrived.is_audio, arrived.garbled)
        self._waiting.append(arrived)
        if self._waiting_packets >= _BATCH:
            self._hand_over()

    def close(self) -> None:
        if self._waiting_packets:
            self._hand_over()

    def take_batch(self, batch: Arrived) -> None:
        raise NotImplementedError

    def _hand_over(self) -> None:
        parts, self._waiting, self._waiting_packets = self._waiting, [], 0
        if len(parts) == 1:
            self.take_batch(parts[0])
            return
        packets = RtpPackets.joined([part.packets for part in parts])
        is_audio = np.concatenate([part.is_audio for part in parts])
        garbled = np.concatenate([part.garbled for part in parts])
        if (np.diff(packets.table["index"]) < 0).any():  # packets that came too late for their place
            order = packets.table["index"].argsort(kind="stable")
            packets, is_audio, garbled = packets[order], is_audio[order], garbled[order]
        self.take_batch(Arrived(parts[0].stream_id, packets, is_audio, garbled))

    def carries_speech(self, batch: Arrived) -> bool:
        """Whether the stream is audio. In video and real-time text, words and pictures are no surprise."""
        if self.stream.codec in CODECS or self._paced_like_speech:
            return True
        if self.stream.codec not in _CARRY_DATA and len(batch.packets) > 1:
            table = batch.packets.table
            near = np.abs(timestamp_steps(table)[:, None] - _SPEECH_STEPS) <= _TICKS_OFF
            self._paced_like_speech = near.mean(0).max() > 0.5 or bool((table["payload_type"] < 20).all())
        return self._paced_like_speech

    @property
    def looks_encrypted(self) -> bool:
        return (self.stream.refusal or "").startswith("the payload is encrypted")

    @property
    def is_plain(self) -> bool:
        """Whether the stream is known not to be SRTP, by its audio or by its signalling."""
        return not self.looks_encrypted and (self.stream.codec in CODECS or self.stream.encryption is Encryption.NONE)

    def seconds(self, table: np.ndarray) -> np.ndarray:
        """When the packets arrived, from the stream's start."""
        return table["time"] - (self.stream.start or 0.0)

    def rows(self, table: np.ndarray, data: np.ndarray, sizes: np.ndarray) -> Rows:
        """For a `Trail`: the packets, which gave `sizes` bytes each of `data`."""
        return Rows(data, sizes.copy(), self.seconds(table), table["number"].copy())
