"""G.729 at 8 kbit/s as a `Codec`. Its RTP payload is that of RFC 3551, section 4.5.6."""

import numpy as np

from keras_steg.codecs.codec import Codec, register_codec
from keras_steg.codecs.g729.layout import FIELDS, FRAME_BYTES, parity_holds


class G729Codec(Codec):
    def valid(self, frames: np.ndarray) -> np.ndarray:
        return parity_holds(frames)


G729 = register_codec(
    G729Codec(
        name="g729",
        step_shape=(FRAME_BYTES,),
        rtp_names=("g729", "g729a", "g729b", "g729ab", "g.729", "g.729a", "g.729b"),
        payload_type=18,
        sid_bytes=2,
        suffixes=(".g729", ".g729a", ".g729b", ".729"),
        fields=FIELDS,
        chance_valid=0.5,
        methods=("qim", "pitch"),
    )
)
