"""WebSocket's frames (RFC 6455, section 5.2). Each SIP message has one of its own (RFC 7118, section 4.2)."""

from typing import NamedTuple

import numpy as np

WHOLE_MESSAGES = (0x81, 0x82)  # a frame's first byte, for text and for binary data
_FIRST_BYTES = (*WHOLE_MESSAGES, 0x88, 0x89, 0x8A)  # also to close, to ping and to pong
_LENGTH_BYTES = {126: 2, 127: 8}  # that follow, by the value in the length's place
_MASK_BYTES = 4


class Frame(NamedTuple):
    """Where its payload starts and ends, which may be past the bytes at hand."""

    start: int
    end: int
    mask: bytes  # empty in a frame from the server

    def payload(self, data: bytes) -> bytes:
        """As much of it as the bytes hold."""
        masked = np.frombuffer(data[self.start : self.end], np.uint8)
        return (masked ^ np.resize(np.frombuffer(self.mask or b"\0", np.uint8), len(masked))).tobytes()


def frame_at_start(data: bytes) -> Frame | None:
    """None if the bytes begin with no frame. Of a header that is cut off, only `end > len(data)` is certain."""
    if not data or data[0] not in _FIRST_BYTES:
        return None
    is_masked, length = divmod(int.from_bytes(data[1:2]), 0x80)
    mask_at = 2 + _LENGTH_BYTES.get(length, 0)
    if length in _LENGTH_BYTES:
        length = int.from_bytes(data[2:mask_at])
    start = mask_at + _MASK_BYTES * is_masked
    return Frame(start, start + length, data[mask_at:start])
