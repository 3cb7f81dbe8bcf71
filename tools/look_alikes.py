"""Innocent calls and files that resemble hiding. Each of `INNOCENT` is called as those of `hiding.HIDING` are."""

import struct
from collections.abc import Callable

import numpy as np
from content_scan import Sample
from hiding import Maker, Random, call, encrypted, message, payloads_of, png, wav

from keras_steg.data.nonspeech import synthesise

_CRYPTO = "a=crypto:1 AES_CM_128_HMAC_SHA1_80 inline:" + "A" * 40
_TIME = np.arange(80_000) / 8000
Fields = Callable[[Random], Callable[[int], dict]]


def _call(codec: str, fields: Fields, srtp: bool = False, sdp: str | None = None) -> Maker:
    def make(random: Random, speech: np.ndarray) -> Sample:
        payloads = payloads_of(random, speech, codec)
        return Sample(".pcap", call(encrypted(random, payloads) if srtp else payloads, codec, fields(random), sdp=sdp))

    return make


def _webrtc(random: Random) -> Callable[[int], dict]:
    """Audio level, time of sending, a counter, NTP time, and at first the names of the stream."""
    cname = message(random, 16, "base64")

    def fields(number: int) -> dict:
        sent = 3_900_000_000 + number / 50 + random.uniform(0, 0.004)
        ntp = int(sent * 2**32) + int(random.integers(2**12))
        elements = [b"\xd0" + bytes([0x80 | random.integers(5, 60)]), b"\x32" + (ntp >> 14 & 0xFFFFFF).to_bytes(3)]
        elements += [b"\x51" + number.to_bytes(2), b"\x67" + ntp.to_bytes(8), b"\x44audio"]
        return {"extension": b"\xbe\xde" + b"".join(elements) + (b"\x7f" + cname if number < 30 else b"")}

    return fields


def _long_name(random: Random) -> Callable[[int], dict]:
    name = b"Conference room on the second floor, the microphone by the window"
    return lambda n: {"extension": b"\x10\x00\x01\x01" + bytes([random.integers(90), 2, len(name)]) + name * (n >= 0)}


def _makers_own(random: Random) -> Callable[[int], dict]:
    def fields(number: int) -> dict:
        nanoseconds = 10**18 + number * 20_000_000 + int(random.integers(10**6))
        return {
            "extension": b"\x01\x67Dispatch console number four, north tower" + struct.pack(">QH", nanoseconds, number)
        }

    return fields


def _mixer(random: Random) -> Callable[[int], dict]:
    talkers = [random.bytes(4) for _ in range(40)]
    turns = [b"".join(talkers[at] for at in random.permutation(40)[: random.integers(4)]) for _ in range(200)]
    return lambda number: {"csrc": turns[number // 3]}


def _cryptex(random: Random) -> Callable[[int], dict]:
    return lambda number: {"csrc": random.bytes(8), "extension": b"\xc0\xde" + random.bytes(8)}


def _talk_spurts(random: Random) -> Callable[[int], dict]:
    pauses = random.integers(0, 2, 500)
    return lambda number: {"marker": pauses[number], "ticks": 160 * pauses[: number + 1].sum()}


def _key_presses(random: Random, speech: np.ndarray) -> Sample:
    payloads, pressed = payloads_of(random, speech, "pcmu"), [n for n in range(50, 450) if n % 10 < 6]
    for number in pressed:
        payloads[number] = struct.pack(
            ">BBH", number // 10 % 12, 10 | 0x80 * (number % 10 == 5), 160 * (number % 10 + 1)
        )

    def fields(number: int) -> dict:
        return {"kind": 101, "marker": number % 10 == 0, "ticks": -160 * (number % 10)} if number in pressed else {}

    return Sample(".pcap", call(payloads, "pcmu", fields, sdp="a=rtpmap:101 telephone-event/8000"))


def _comfort_noise(random: Random, speech: np.ndarray) -> Sample:
    payloads = payloads_of(random, speech, "pcma")
    payloads[100:] = [random.normal([66, *[105] * 10], 7).astype(np.uint8).tobytes() for _ in range(400)]
    return Sample(".pcap", call(payloads, "pcma", lambda number: {"kind": 13} if number >= 100 else {}))


def _video(random: Random, speech: np.ndarray) -> Sample:
    """The encoder names itself in the first picture, and a marker ends each."""
    payloads = [b"\x06\x05" + message(random, 600), *(random.bytes(900) for _ in range(499))]
    ends = random.integers(0, 2, 500)
    content = call(payloads, "h264", lambda n: {"marker": ends[n], "step": 0, "ticks": 3003 * ends[:n].sum()}, sdp=None)
    return Sample(".pcap", content)


def _typed_text(random: Random, speech: np.ndarray) -> Sample:
    text, gaps = message(random, 600), random.integers(280, 900, 200).cumsum()
    payloads = [text[at : at + 3] for at in range(0, 600, 3)]
    return Sample(".pcap", call(payloads, "t140", lambda number: {"step": 0, "ticks": gaps[number]}, sdp=None))


def _altered(codec: str, alter: Callable[[Random, list[bytes]], list[bytes]], sdp: str | None = "") -> Maker:
    return lambda random, speech: Sample(
        ".pcap", call(alter(random, payloads_of(random, speech, codec)), codec, sdp=sdp)
    )


def _bit_errors(rate: float) -> Callable[[Random, list[bytes]], list[bytes]]:
    def alter(random: Random, payloads: list[bytes]) -> list[bytes]:
        errors = np.packbits(random.random((len(payloads), 8 * len(payloads[0]))) < rate, axis=1)
        return [(np.frombuffer(own, np.uint8) ^ row).tobytes() for own, row in zip(payloads, errors, strict=True)]

    return alter


def _stretch(first: int, end: int, tag: int) -> Callable[[Random, list[bytes]], list[bytes]]:
    return lambda random, payloads: payloads[:first] + encrypted(random, payloads[first:end], tag) + payloads[end:]


def _few_damaged(random: Random, payloads: list[bytes]) -> list[bytes]:
    return [random.bytes(len(own)) if number % 100 == 50 else own for number, own in enumerate(payloads)]


def _other_codec(codec: str, other: str, packets: range) -> Maker:
    def make(random: Random, speech: np.ndarray) -> Sample:
        pairs = enumerate(zip(payloads_of(random, speech, codec), payloads_of(random, speech, other), strict=True))
        return Sample(".pcap", call([pair[number in packets] for number, pair in pairs], codec))

    return make


def _sound(codec: str, wave: Callable[[Random], np.ndarray], sent_as: str | None = None) -> Maker:
    def make(random: Random, speech: np.ndarray) -> Sample:
        samples = wave(random).clip(-32768, 32767).astype(np.int16)
        if codec.startswith("PCM_"):
            return Sample(".wav", wav(samples, subtype=codec))
        return Sample(".pcap", call(payloads_of(random, samples, codec), sent_as or codec))

    return make


def _noise(level: float, offset: float = 0.0) -> Callable[[Random], np.ndarray]:
    return lambda random: random.normal(offset * random.uniform(0.5, 2), level * random.uniform(0.5, 2), len(_TIME))


def _tones(random: Random) -> np.ndarray:
    frequencies = random.choice([250, 400, 500, 1000, 1004, 2000, 2100], 2) + random.normal(0, 0.5, 2)
    level = 10 ** random.uniform(1, 4)
    return level * np.sin(2 * np.pi * frequencies[:, None] * _TIME).sum(0) + random.normal(0, level / 200, len(_TIME))


def _modem(random: Random) -> np.ndarray:
    """16 points on a carrier of 1800 Hz, 2400 times a second."""
    points = (random.choice([-3, -1, 1, 3], (24_001, 2)) @ [1, 1j])[(_TIME * 2400).astype(int)]
    return 1500 * (points * np.exp(2j * np.pi * 1800 * _TIME)).real


def _crackle(random: Random) -> np.ndarray:
    return 2500 * random.standard_t(1.5, len(_TIME)) * 10 ** random.uniform(-1.5, 0.3, 1000).repeat(80)


def _tagged(random: Random, speech: np.ndarray) -> Sample:
    comment, picture = message(random, 400), png(random)
    tags = b"LIST" + struct.pack("<I", 412) + b"INFOICMT" + struct.pack("<I", 400) + comment
    tags += b"id3 " + struct.pack("<I", len(picture)) + picture
    content = wav(speech) + tags
    return Sample(".wav", content[:4] + struct.pack("<I", len(content) - 8) + content[8:])


def _file_as_payload(random: Random, speech: np.ndarray) -> Sample:
    content = wav(speech, subtype="ULAW")
    content = (
        content[:38]
        + b"LIST"
        + struct.pack("<I", 92)
        + b"INFOICMT"
        + struct.pack("<I", 80)
        + message(random, 80)
        + content[38:]
    )
    return Sample(".pcap", call([content[at : at + 160] for at in range(0, 80_000, 160)], "pcmu"))


def _short_frames_with_a_tag(random: Random, payloads: list[bytes]) -> list[bytes]:
    """One frame and SRTP's tag are as long as two frames."""
    return encrypted(random, [own[: 10 if number % 6 == 0 else 20] for number, own in enumerate(payloads)])


def _probes(random: Random, speech: np.ndarray) -> Sample:
    """Packets of nothing but random padding try the bandwidth."""
    payloads = [b"" if number % 10 == 9 else own for number, own in enumerate(payloads_of(random, speech, "pcmu"))]
    probe = {"kind": 101}
    content = call(
        payloads,
        "pcmu",
        lambda n: {} if payloads[n] else probe | {"padding": random.bytes(223)},
        sdp="a=rtpmap:101 rtx/8000",
    )
    return Sample(".pcap", content)


INNOCENT: dict[str, Maker] = {
    "WebRTC's extensions": _call("opus", _webrtc, srtp=True),
    "WebRTC's extensions, in the clear": _call("pcmu", _webrtc),
    "a long name in an element": _call("pcmu", _long_name),
    "a maker's own extension": _call("pcma", _makers_own),
    "encrypted elements": _call("opus", lambda r: lambda n: {"extension": b"\xbe\xde\x16" + r.bytes(7)}, srtp=True),
    "an encrypted extension": _call("pcmu", lambda r: lambda n: {"extension": b"\xbe\xde" + r.bytes(8)}, srtp=True),
    "cryptex": _call("opus", _cryptex, srtp=True),
    "a mixer of 40 talkers": _call("pcmu", _mixer),
    "zero padding": _call("pcmu", lambda r: lambda n: {"padding": bytes(1 + r.integers(30))}),
    "stale padding": _call(
        "pcmu", lambda r: lambda n: {"padding": b"Content-Type: application/sdp and so on to the end"}
    ),
    "encrypted padding": _call("pcmu", lambda r: lambda n: {"padding": r.bytes(7)}, srtp=True, sdp=_CRYPTO),
    "encrypted padding, Opus": _call("opus", lambda r: lambda n: {"padding": r.bytes(7)}, srtp=True),
    "a new SSRC every second": _call("pcma", lambda r: lambda n: {"ssrc": (n // 50 * 0x1234567).to_bytes(4)}),
    "a marker on every other packet": _call("pcmu", lambda r: lambda n: {"marker": n % 2}),
    "a marker after each of many pauses": _call("pcmu", _talk_spurts),
    "timestamps a tick off": _call("pcmu", lambda r: lambda n: {"ticks": r.integers(2)}),
    "timestamps that jitter": _call("pcmu", lambda r: lambda n: {"ticks": int(r.normal(0, 9))}),
    "key presses": _key_presses,
    "comfort noise": _comfort_noise,
    "video": _video,
    "real-time text": _typed_text,
    "SRTP without SIP": _altered("pcmu", encrypted, sdp=None),
    "SRTP without SIP or a tag": _altered("g729", _stretch(0, 500, 0), sdp=None),
    "SRTP under RTP/AVP, without a tag": _altered("pcma", _stretch(0, 500, 0), sdp=_CRYPTO),
    "SRTP after an unseen handshake": _altered("pcmu", _stretch(0, 500, 4)),
    "SRTP after an unseen handshake, G.729": _altered("g729", encrypted),
    "SRTP after an unseen handshake, short frames": _altered("g729", _short_frames_with_a_tag),
    "probes of random padding": _probes,
    "SRTP from the middle on": _altered("g729", _stretch(170, 500, 0), sdp=None),
    "SRTP for a while": _altered("pcmu", _stretch(100, 300, 10), sdp=None),
    "SRTP for a moment": _altered("g729", _stretch(100, 120, 10)),
    "a tag, and no cipher": _altered("pcmu", lambda random, payloads: [own + random.bytes(10) for own in payloads]),
    "bit errors in G.729": _altered("g729", _bit_errors(0.01)),
    "bit errors in mu-law": _altered("pcmu", _bit_errors(0.02)),
    "five ruined packets": _altered("pcma", _few_damaged),
    "zeroed payloads": _altered(
        "g729", lambda _, payloads: [bytes(20) if n % 5 == 0 else p for n, p in enumerate(payloads)]
    ),
    "mu-law around a change to G.729": _other_codec("g729", "pcmu", range(200, 215)),
    "G.729 around a change to mu-law": _other_codec("pcmu", "g729", range(200, 215)),
    "A-law sent as mu-law": _other_codec("pcmu", "pcma", range(500)),
    "mu-law sent as A-law": _other_codec("pcma", "pcmu", range(500)),
    "noise in the wrong law": _sound("pcma", _noise(1500), sent_as="pcmu"),
    "very loud noise": _sound("pcmu", _noise(12_000)),
    "crackle": _sound("pcma", _crackle),
    "faint noise with an offset, mu-law": _sound("pcmu", _noise(60, -150)),
    "faint noise with an offset, A-law": _sound("pcma", _noise(150, -400)),
    "faint noise, 8 bits": _sound("PCM_U8", _noise(3000, -5000)),
    "tones, mu-law": _sound("pcmu", _tones),
    "tones, A-law": _sound("pcma", _tones),
    "tones, G.729": _sound("g729", _tones),
    "tones, 16 bits": _sound("PCM_16", _tones),
    "synthetic music and noises, 16 bits": _sound("PCM_16", lambda random: synthesise(len(_TIME), random)),
    "synthetic music and noises, mu-law": _sound("pcmu", lambda random: synthesise(len(_TIME), random)),
    "a modem": _sound("pcma", _modem),
    "tags with text and a picture": _tagged,
    "a file with tags, sent as the payload": _file_as_payload,
    "padding after a file": lambda random, speech: Sample(".wav", wav(speech) + bytes(3000)),
}
