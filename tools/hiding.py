"""Hides messages as other tools do, for the tests, the fuzzer and the measurements of the checks on bytes and headers.

Each of `HIDING` takes a random generator and 10 s of speech, and returns a `Sample`. None uses the checks' own rules.
"""

import base64
import gzip
import io
import json
import struct
import zipfile
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import build_captures as build
import numpy as np
import soundfile
from content_scan import Sample

from keras_steg.codecs import CODECS

Random = np.random.Generator
SENTENCES = {
    "english": "The key is under the third stone. Bring both copies and tell nobody. We leave on Friday at six. "
    "If the gate is shut, wait by the river until dark. My cousin has the money, and knows what to do with it.",
    "german": "Der Schlüssel liegt unter dem dritten Stein. Bring beide Kopien mit und sag es niemandem. Wir fahren "
    "am Freitag um sechs. Wenn das Tor zu ist, warte am Fluss, bis es dunkel wird. Mein Vetter hat das Geld dafür.",
    "russian": "Ключ лежит под третьим камнем. Принеси обе копии и никому не говори. Мы уезжаем в пятницу в шесть. "  # noqa: RUF001
    "Если ворота закрыты, жди у реки до темноты. Деньги у моего брата, и он знает, что с ними делать.",  # noqa: RUF001
    "chinese": "钥匙 在 第三块 石头 下面。 把 两份 文件 都 带来 不要 告诉 任何人。 "
    "我们 星期五 六点 出发。 如果 大门 关着 就在 "
    "河边 等到 天黑。 钱 在 我表哥 那里 他 知道 该 怎么办。",
}
PAYLOAD_TYPES = {"pcmu": 0, "pcma": 8, "g722": 9, "g729": 18, "opus": 111, "amr": 97, "h264": 102, "t140": 98}
PAYLOAD_TYPES |= {"gsm": 3, "cn": 13, "g726-32": 99, "speex": 100}


def message(random: Random, size: int, style: str = "english") -> bytes:
    """About `size` bytes: words of a language in random order, `capitals`, `json`, `base64` or `hex`."""
    if style in ("base64", "hex"):
        return (base64.b64encode if style == "base64" else base64.b16encode)(random.bytes(size))[:size]
    words = random.choice(SENTENCES.get(style, SENTENCES["english"]).split(), size).tolist()
    if style == "json":
        records = [{"id": int(random.integers(10**6)), word: words[at - 1]} for at, word in enumerate(words)]
        return json.dumps(records).encode()[:size]
    text = ("" if style == "chinese" else " ").join(words)
    return (text.upper() if style == "capitals" else text).encode()[:size].decode(errors="ignore").encode()


def png(random: Random) -> bytes:
    def chunk(name: bytes, body: bytes) -> bytes:
        return len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4)

    pixels = zlib.compress(b"".join(b"\0" + random.bytes(20) for _ in range(20)))
    header = struct.pack(">IIB4x", 20, 20, 8)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def archive(random: Random) -> bytes:
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as file:
        file.writestr(zipfile.ZipInfo("../../plans.txt"), message(random, 900), zipfile.ZIP_DEFLATED)
    return written.getvalue()


def write_bits(data: np.ndarray, places: np.ndarray, secret: bytes, planes: Sequence[int], order: str = "big") -> None:
    """The message's bits go to each place in turn, and there to each of the planes in turn."""
    bits = np.unpackbits(np.frombuffer(secret, np.uint8), bitorder=order)  # type: ignore[call-overload]
    for turn, plane in enumerate(planes):
        own = bits[turn :: len(planes)].astype(data.dtype)
        chosen = places[: len(own)]
        data[chosen] = data[chosen] & ~data.dtype.type(1 << plane) | own << plane


@lru_cache(maxsize=8)
def _encoded(speech: bytes, codec: str) -> np.ndarray:
    return CODECS[codec].encode(np.frombuffer(speech, np.int16).copy())


def payloads_of(random: Random, speech: np.ndarray, codec: str) -> list[bytes]:
    """For each 20 ms. Codecs that we can't encode are stood in for by random bytes of their sizes."""
    count = len(speech) // 160
    if codec in CODECS:
        return [row.tobytes() for row in _encoded(speech[: 160 * count].tobytes(), codec).reshape(count, -1)]
    if codec == "opus":
        return [b"\x78" + random.bytes(size) for size in random.integers(40, 90, count).tolist()]
    return [b"\xf0\x3c" + random.bytes(31) if codec == "amr" else random.bytes(160) for _ in range(count)]


def packet(payload: bytes, number: int, kind: int, step: int = 160, **fields: object) -> bytes:
    """`fields` may be `marker`, `ticks` (added to the timestamp), and bytes: `ssrc`, `csrc`, `extension`, `padding`.

    An extension begins with its profile.
    """
    csrc, extension, padding = (bytes(fields.get(name, b"")) for name in ("csrc", "extension", "padding"))  # type: ignore[call-overload]
    flags = 0x80 | 0x20 * bool(padding) | 0x10 * bool(extension) | len(csrc) // 4
    timestamp = 90_001 + step * number + int(fields.get("ticks", 0))  # type: ignore[call-overload]
    header = struct.pack(">BBHI", flags, kind | 0x80 * bool(fields.get("marker")), 700 + number, timestamp)
    if extension:
        extension += bytes((2 - len(extension)) % 4)
        extension = extension[:2] + (len(extension) // 4).to_bytes(2) + extension[2:]
    tail = padding + bytes([len(padding) + 1]) if padding else b""
    return header + bytes(fields.get("ssrc", b"\x5e\x11\x72\x9b")) + csrc + extension + payload + tail  # type: ignore[call-overload]


def call(
    payloads: Sequence[bytes],
    codec: str,
    fields: Callable[[int], dict] = lambda number: {},
    delay: Callable[[int], float] = lambda number: 0.0,
    sdp: str | None = "",
) -> bytes:
    """A capture. `sdp` is a line to add to the offer, or None for a capture without SIP."""
    kind, clock = PAYLOAD_TYPES[codec], {"opus": 48000, "h264": 90000}.get(codec, 8000)
    packets = [
        (build.START + 0.1 + number / 50 + delay(number), packet(payload, number, **{"kind": kind, "step": clock // 50} | fields(number)))  # noqa: E501
        for number, payload in enumerate(payloads)
    ]  # fmt: skip
    rtpmap = f"{kind} {codec.upper()}/{clock}" + (f"\r\n{sdp}" if sdp else "")
    offer = [(build.START, build.sip("INVITE sip:desk@example.com SIP/2.0", "c", media=build.CALLEE, rtpmap=rtpmap))]
    return build.pcap([*(offer if sdp is not None else []), *build.on_ethernet(sorted(packets))])


def wav(samples: np.ndarray, rate: int = 8000, subtype: str = "PCM_16", form: str = "WAV") -> bytes:
    written = io.BytesIO()
    soundfile.write(written, samples, rate, subtype, format=form)
    return written.getvalue()


Maker = Callable[[Random, np.ndarray], Sample]
Secret = str | Callable[[Random], bytes]  # a style of text, or a maker of a file


def _secret(random: Random, secret: Secret, size: int) -> bytes:
    return message(random, size, secret) if isinstance(secret, str) else secret(random)


def in_samples(
    planes: Sequence[int], order: str = "big", stride: int = 1, secret: Secret = "english", form: str = "WAV"
) -> Maker:
    def make(random: Random, speech: np.ndarray) -> Sample:
        hidden, samples = _secret(random, secret, 160), speech.copy()
        places = np.arange(random.integers(2000), len(samples), stride)
        write_bits(samples.view(np.uint16), places, hidden, planes, order)
        return Sample(f".{form.lower()}", wav(samples, form=form), hidden)

    return make


def in_one_channel(random: Random, speech: np.ndarray) -> Sample:
    hidden, samples = message(random, 200), np.stack([speech, speech[::-1]], 1).astype(np.int32) << 16
    write_bits(samples.reshape(-1).view(np.uint32), np.arange(2001, samples.size, 2), hidden, (9, 8))
    return Sample(".wav", wav(samples, 44100, "PCM_24"), hidden)


def spread_over_the_file(size: int, style: str = "english") -> Maker:
    def make(random: Random, speech: np.ndarray) -> Sample:
        hidden, content = message(random, size, style), bytearray(wav(speech))
        stride = (len(content) - 200) // len(hidden)
        content[150 : 150 + stride * len(hidden) : stride] = hidden
        return Sample(".wav", bytes(content), hidden)

    return make


def appended(secret: Secret, readable: bool = True) -> Maker:
    def make(random: Random, speech: np.ndarray) -> Sample:
        hidden = _secret(random, secret, 80)
        return Sample(".wav", wav(speech) + hidden, hidden if readable else None)

    return make


def in_payloads(
    codec: str,
    planes: Sequence[int] = range(7, -1, -1),
    order: str = "big",
    stride: int = 1,
    columns: slice | None = None,
    secret: Secret = "english",
    size: int = 200,
) -> Maker:
    """At a stride through the payloads' bytes, or in some `columns` of each payload, from anywhere on."""

    def make(random: Random, speech: np.ndarray) -> Sample:
        hidden, payloads = _secret(random, secret, size), payloads_of(random, speech, codec)
        data = np.frombuffer(b"".join(payloads), np.uint8).copy()
        ends = np.cumsum([len(payload) for payload in payloads])[:-1]
        places = np.concatenate([own[columns or slice(None)] for own in np.split(np.arange(len(data)), ends)])[::stride]
        spare = len(places) - -(-8 * len(hidden) // len(planes))
        write_bits(data, places[random.integers(spare + 1) :], hidden, planes, order)
        return Sample(".pcap", call([own.tobytes() for own in np.split(data, ends)], codec), hidden)

    return make


def in_comfort_noise(random: Random, speech: np.ndarray) -> Sample:
    hidden, payloads = message(random, 500), payloads_of(random, speech, "pcmu")
    quiet = range(100, 400, 6)
    for number, at in zip(quiet, range(0, 500, 10), strict=True):
        payloads[number] = b"\x40" + hidden[at : at + 10]
    return Sample(".pcap", call(payloads, "pcmu", lambda number: {"kind": 13} if number in quiet else {}), hidden)


def chat(random: Random, speech: np.ndarray) -> Sample:
    """Lines of text in the lowest bit, each from wherever it was typed."""
    codes, lines = CODECS["pcma"].encode(speech).copy(), [message(random, 70) for _ in range(5)]
    for start, line in zip(range(0, 75_000, 15_000), lines, strict=True):
        write_bits(codes, np.arange(start + random.integers(9000), len(codes)), b"\0" + line + b"\0", (0,))
    return Sample(".pcap", call([row.tobytes() for row in codes.reshape(-1, 160)], "pcma"), b"".join(lines))


def tunnelled(codec: str, source: str = "10.8.0.1", target: str = "10.8.0.2") -> Maker:
    """An IP packet with a random body over the start of every 40th payload, after a header of the tool's own."""

    def make(random: Random, speech: np.ndarray) -> Sample:
        payloads, inner = payloads_of(random, speech, codec), b""
        for number in range(20, len(payloads), 40):
            inner = build.udp(random.bytes(30), (source, 5353), (target, 53))
            payloads[number] = (random.bytes(5) + inner + payloads[number][5 + len(inner) :])[:160]
        return Sample(".pcap", call(payloads, codec), inner)

    return make


def replaced(codec: str, numbers: range, late: float = 0.0, sdp: str | None = "", readable: bool = False) -> Maker:
    """Whole payloads give way to random bytes, or to text, and may be sent `late` seconds late."""

    def make(random: Random, speech: np.ndarray) -> Sample:
        payloads = payloads_of(random, speech, codec)
        size = len(payloads[0])
        hidden = message(random, size * len(numbers)) if readable else random.bytes(size * len(numbers))
        for turn, number in enumerate(numbers):
            payloads[number] = hidden[size * turn : size * (turn + 1)]
        content = call(payloads, codec, delay=lambda number: late * (number in numbers), sdp=sdp)
        return Sample(".pcap", content, hidden if readable else None)

    return make


def transcoded(random: Random, speech: np.ndarray) -> Sample:
    """TranSteg: G.729 under the payload type of A-law, and random bytes in the room that this leaves."""
    payloads = [payload + random.bytes(140) for payload in payloads_of(random, speech, "g729")]
    return Sample(".pcap", call(payloads, "pcma", sdp=None))


def random_tail_for_a_while(random: Random, speech: np.ndarray) -> Sample:
    """Only in the last third of a minute."""
    payloads = payloads_of(random, np.resize(speech, 60 * 8000), "pcmu")
    payloads[2000:] = [payload[:-4] + random.bytes(4) for payload in payloads[2000:]]
    return Sample(".pcap", call(payloads, "pcmu", sdp=None))


def random_tail(random: Random, speech: np.ndarray) -> Sample:
    payloads = [payload[:-4] + random.bytes(4) for payload in payloads_of(random, speech, "pcmu")]
    return Sample(".pcap", call(payloads, "pcmu", sdp=None))


def as_silence_descriptors(random: Random, speech: np.ndarray) -> Sample:
    payloads = [payload + random.bytes(2) for payload in payloads_of(random, speech, "g729")]
    return Sample(".pcap", call(payloads, "g729", sdp=None))


def encrypted(random: Random, payloads: Sequence[bytes], tag: int = 10) -> list[bytes]:
    return [random.bytes(len(payload) + tag) for payload in payloads]


def in_field(name: str, size: int, frame: bytes = b"", style: str | None = "english", srtp: bool = False) -> Maker:
    """`size` bytes in each packet's field, after the bytes of `frame`. Without a style they are random."""

    def make(random: Random, speech: np.ndarray) -> Sample:
        payloads = payloads_of(random, speech, "g729")
        room = size * len(payloads)
        hidden = message(random, room, style) if style else random.bytes(room)
        hidden = hidden.ljust(size * len(payloads))
        payloads = encrypted(random, payloads) if srtp else payloads
        content = call(payloads, "g729", lambda n: {name: frame + hidden[size * n : size * (n + 1)]})
        return Sample(".pcap", content, hidden.strip() if style else None)

    return make


def in_bits(name: str, count: int = 1, order: str = "big", style: str | None = "english") -> Maker:
    """`count` bits in each packet's marker, or added to its timestamp."""

    def make(random: Random, speech: np.ndarray) -> Sample:
        payloads = payloads_of(random, speech, "g729")
        size, values = count * len(payloads) // 8, np.zeros(len(payloads), np.uint8)
        hidden = message(random, size, style) if style else random.bytes(size)
        write_bits(values, np.arange(len(values)), hidden, range(count)[::-1], order)
        return Sample(".pcap", call(payloads, "g729", lambda n: {name: values[n]}), hidden if style else None)

    return make


HIDING: dict[str, Maker] = {
    "file: lowest bit": in_samples((0,)),
    "file: lowest bit, low bit first, FLAC": in_samples((0,), "little", form="FLAC"),
    "file: bit 2, Russian": in_samples((2,), secret="russian"),
    "file: bit 11, AIFF": in_samples((11,), form="AIFF"),
    "file: 3 bits, Chinese": in_samples((2, 1, 0), secret="chinese"),
    "file: 4 bits from the lowest up, JSON": in_samples((0, 1, 2, 3), secret="json"),
    "file: 6 bits, capitals": in_samples(range(5, -1, -1), secret="capitals"),
    "file: low byte, German": in_samples(range(7, -1, -1), secret="german"),
    "file: lowest bit of every 37th sample": in_samples((0,), stride=37),
    "file: 2 bits of every 5th sample": in_samples((1, 0), stride=5),
    "file: lowest bit, base64": in_samples((0,), secret="base64"),
    "file: lowest bit, PNG": in_samples((0,), secret=png),
    "file: 2 bits, ZIP": in_samples((0, 1), "little", secret=archive),
    "file: 2 bits of one channel, 24-bit stereo": in_one_channel,
    "file: 60 bytes spread evenly": spread_over_the_file(60),
    "file: 900 bytes spread evenly, Russian": spread_over_the_file(900, "russian"),
    "file: text after the end": appended("english"),
    "file: a short line after the end": appended(lambda random: message(random, 24)),
    "file: ZIP after the end": appended(archive),
    "file: gzip after the end": appended(lambda random: gzip.compress(message(random, 500), mtime=0)),
    "file: ciphertext after the end": appended(lambda random: random.bytes(400), readable=False),
    "payload: lowest bit of A-law, 48 bytes": in_payloads("pcma", (0,), size=48),
    "payload: bit 1 of mu-law, low bit first": in_payloads("pcmu", (1,), "little"),
    "payload: 2 bits of G.722, Russian": in_payloads("g722", (1, 0), secret="russian"),
    "payload: 3 bits of G.722, hex": in_payloads("g722", (0, 1, 2), "little", secret="hex"),
    "payload: 4 bits of A-law": in_payloads("pcma", (3, 2, 1, 0)),
    "payload: lowest bit of G.722, PNG": in_payloads("g722", (0,), secret=png),
    "payload: lowest bit of G.722, IP": in_payloads("g722", (0,), secret=lambda random: build.udp(random.bytes(99))),
    "payload: lowest bit of every 3rd byte": in_payloads("g722", (0,), stride=3),
    "payload: every 7th byte of mu-law": in_payloads("pcmu", stride=7),
    "payload: lowest bit of Opus": in_payloads("opus", (0,)),
    "payload: last byte of Opus, Chinese": in_payloads("opus", columns=slice(-1, None), secret="chinese"),
    "payload: bytes 5 to 7 of AMR": in_payloads("amr", columns=slice(5, 8)),
    "payload: byte 80 of A-law, base64": in_payloads("pcma", columns=slice(80, 81), secret="base64"),
    "payload: first 12 bytes of mu-law": in_payloads("pcmu", columns=slice(12), size=600),
    "payload: last bit of G.729": in_payloads("g729", (0,), columns=slice(-1, None), size=60),
    "payload: bit 5 of byte 7 of AMR": in_payloads("amr", (5,), columns=slice(7, 8), size=50),
    "payload: last bit of each G.729 frame": in_payloads("g729", (0,), columns=slice(9, None, 10), size=50),
    "payload: last byte of each G.729 frame": in_payloads("g729", columns=slice(9, None, 10)),
    "payload: lowest bit of the first 8 bytes": in_payloads("pcmu", (0,), columns=slice(8)),
    "payload: five lines of chat": chat,
    "payload: comfort noise": in_comfort_noise,
    "payload: IPv4 over A-law": tunnelled("pcma"),
    "payload: IPv6 over G.722": tunnelled("g722", "fd12:3456::1", "fd12:3456::2"),
    "foreign: every 25th of G.729, late": replaced("g729", range(9, 500, 25), late=0.5),
    "foreign: every 25th of G.729, late, text": replaced("g729", range(9, 470, 25), late=0.5, readable=True),
    "foreign: every 20th of G.729, 3 s late": replaced("g729", range(9, 340, 20), late=3),
    "foreign: five of mu-law, 3 s late": replaced("pcmu", range(30, 330, 60), late=3),
    "foreign: every 10th of G.729, no SIP": replaced("g729", range(9, 500, 10), sdp=None),
    "foreign: every 3rd of G.729": replaced("g729", range(9, 500, 3)),
    "foreign: every 40th of A-law": replaced("pcma", range(9, 500, 40)),
    "foreign: every other of mu-law, no SIP": replaced("pcmu", range(1, 500, 2), sdp=None),
    "foreign: 0.4 s of mu-law": replaced("pcmu", range(200, 220)),
    "foreign: 3 s of G.729, no SIP": replaced("g729", range(200, 350), sdp=None),
    "foreign: all of A-law": replaced("pcma", range(500)),
    "foreign: TranSteg, no SIP": transcoded,
    "foreign: last 4 bytes of mu-law, no SIP": random_tail,
    "foreign: last 4 bytes of mu-law, for a while": random_tail_for_a_while,
    "foreign: 2 bytes after the frames of G.729": as_silence_descriptors,
    "header: padding": in_field("padding", 3),
    "header: padding, random": in_field("padding", 3, style=None),
    "header: extension, Russian": in_field("extension", 12, b"\xab\xcd", "russian"),
    "header: extension, random": in_field("extension", 4, b"\xab\xcd", None),
    "header: element of an extension, SRTP": in_field("extension", 5, b"\xbe\xde\x10\x9f\x54", srtp=True),
    "header: element of an extension, random": in_field("extension", 6, b"\x10\x00\x07\x06", None),
    "header: CSRC, base64": in_field("csrc", 8, style="base64"),
    "header: CSRC, random, SRTP": in_field("csrc", 4, style=None, srtp=True),
    "header: SSRC": in_field("ssrc", 4),
    "header: SSRC, random": in_field("ssrc", 4, style=None),
    "header: low byte of the SSRC": in_field("ssrc", 1, b"\x5e\x11\x72", "base64"),
    "header: marker, low bit first": in_bits("marker", order="little"),
    "header: marker, random": in_bits("marker", style=None),
    "header: lowest bit of the timestamp": in_bits("ticks"),
    "header: 4 bits of the timestamp": in_bits("ticks", 4),
}
