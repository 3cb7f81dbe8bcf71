"""Write samples/: 30 s of speech, and a capture of one clean call and one with a hidden message.

Needs Debian's asterisk-core-sounds-fr-wav. That voice is held out of training.
"""

from pathlib import Path

import soundfile
from build_captures import CALLEE, CALLER, START, on_ethernet, packetise, pcap, sip
from prepare_prompts import VOICES, joined_prompts

from keras_steg.codecs.g729.encoder import encode
from keras_steg.embed import Scheme, hide_message

SAMPLES = Path(__file__).parents[1] / "samples"
MESSAGE = b"The parcel arrives on Tuesday.\n"


def main() -> None:
    speech = joined_prompts(VOICES["june"][0], 30)
    SAMPLES.mkdir(exist_ok=True)
    soundfile.write(SAMPLES / "speech.flac", speech, 8000)
    clean, cover = speech.reshape(2, -1)
    calls = (encode(clean), hide_message(cover, Scheme("qim", 0.4, key=9), MESSAGE).payload)
    packets = []
    for number, frames in enumerate(calls):
        source, target = (CALLER[0], CALLER[1] + 2 * number), (CALLEE[0], CALLEE[1] + 2 * number)
        start, name = START + number, f"call-{number + 1}"
        packets.append((start, sip("INVITE sip:desk@example.com SIP/2.0", name, f"10{number + 1}", source)))
        packets.append((start + 0.1, sip("SIP/2.0 200 OK", name, f"10{number + 1}", target)))
        packets += on_ethernet(packetise(frames, start=start + 0.2, ssrc=0x729A + number), source, target)
    (SAMPLES / "calls.pcap").write_bytes(pcap(sorted(packets)))


if __name__ == "__main__":
    main()
