"""Which rules are tried on which carriers. A scan of captures tries the likely ones, to keep up with the traffic."""

from enum import Enum, auto
from functools import cache

from keras_steg.checks.content.rules import BY_PACKET, Rule
from keras_steg.checks.content.search import Plan
from keras_steg.checks.content.strides import Reach

_FULL_WINDOW_EVERY = 5
_NEAR = Reach(byte_strides=32, bit_strides=32, planes=(0,), pitch=96)
_COLUMNS = _NEAR._replace(byte_strides=1, bit_strides=1)  # only at a place in each packet
_FAR = Reach(64, 64, planes=(0, 1, 2, 3), pitch=32, other_scripts=True, proposals=16)
_FARTHEST = _FAR._replace(byte_strides=1024, bit_strides=256, pitch=48, anchored_strides=2**15)


class Depth(Enum):
    """How closely a window of samples is searched. They have so many bytes that a scan tries most rules seldom."""

    FIRST = auto()
    FULL = auto()
    LIKELIEST = auto()

    @classmethod
    def of_window(cls, number: int, thorough: bool) -> "Depth":
        if number == 0:
            return cls.FIRST
        return cls.FULL if thorough or number % _FULL_WINDOW_EVERY == 0 else cls.LIKELIEST


def _low_bits(places: Rule, counts: range | tuple[int, ...], plane: int = 0) -> list[Rule]:
    """Several bits of each byte, in both orders."""
    return [places._replace(plane=plane, bits=bits, high_first=high) for bits in counts for high in (False, True)]


def _planes(places: Rule, count: int = 8) -> list[Rule]:
    return [places._replace(plane=plane, bits=1) for plane in range(count)]


def _usual(places: Rule, planes: int = 8) -> list[Rule]:
    return [places, *_planes(places, planes), *_low_bits(places, (2, 3, 4))]


def _all(places: Rule) -> list[Rule]:
    raised = [rule for plane in (1, 2) for rule in _low_bits(places, (2, 3), plane)]
    return [*_usual(places), *_low_bits(places, (5, 6, 7)), *raised]


def _edges(widths: tuple[int, ...]) -> list[Rule]:
    return [Rule(BY_PACKET, offset, width) for width in widths for offset in (0, -width)]


_AT_EDGES = [rule for edge in _edges((1,)) for rule in (edge, *_planes(edge, 1), *_low_bits(edge, (2, 4)))]
_AT_EDGES += [rule for edge in _edges((2, 4, 8, 16)) for rule in _planes(edge, 1)]

# For a few packets, where the cost of each step counts and most rules have no room for a message.
BRIEF = Plan((Rule(), Rule(bits=1)), signatures=False)
PAYLOADS = Plan((*_usual(Rule(), planes=4), *_AT_EDGES), (_NEAR,))
LIKELIEST = Plan((Rule(), *_planes(Rule(), 2), *_low_bits(Rule(), (2,)), *_AT_EDGES), (_COLUMNS._replace(planes=()),))
PAYLOADS_IN_FULL = Plan(
    (
        *_all(Rule()),
        *(rule for stride in (2, 3, 4) for offset in range(stride) for rule in _usual(Rule(stride, offset), planes=2)),
        *(rule for edge in _edges((1, 2, 3, 4, 8, 16, 32)) for rule in _usual(edge, planes=2)),
    ),
    (_NEAR, _FARTHEST),
)
LOW_BITS = Plan((Rule(), *_planes(Rule(), 2), *_low_bits(Rule(), range(2, 8))))
FIELD_BYTES = Plan((Rule(), *_planes(Rule(), 1), *_low_bits(Rule(), (2, 4))), (_COLUMNS,))
ONE_BIT = Plan((Rule(bits=1),))
PLAIN = Plan((Rule(),))


@cache
def for_samples(sample_bytes: int, channels: int, big_endian: bool, depth: Depth) -> Plan:
    """For a file's bytes as they are stored. More than 4 bytes are a coded frame."""
    reach = _FARTHEST if depth is Depth.FIRST else _FAR
    if sample_bytes > 4:
        return Plan(tuple(_usual(Rule())), (_NEAR,) if depth is Depth.LIKELIEST else (_NEAR, reach))
    lowest = Rule(sample_bytes, sample_bytes - 1 if big_endian else 0)
    if depth is Depth.LIKELIEST:
        return Plan((Rule(), *_planes(lowest, 2), *_low_bits(lowest, (2, 3, 4))))
    rules = _all(lowest)
    if sample_bytes > 1:
        rules += _usual(Rule())  # some tools take no notice of samples
        for byte in set(range(sample_bytes)) - {lowest.offset}:
            rules += _usual(Rule(sample_bytes, byte))
    if channels > 1:  # the first one alone; each of the others has a search of its own
        rules += _usual(Rule(channels * sample_bytes, lowest.offset), planes=2)
    else:  # every other sample
        for turn in (0, 1):
            rules += _usual(Rule(2 * sample_bytes, turn * sample_bytes + lowest.offset), planes=2)
    return Plan(tuple(rules), (reach._replace(low_bytes=lowest),))
