"""Finds single places of a frame that were overwritten, whatever the method. See docs/scoring.md.

Each place is tested on its own, at one rate. Some talkers and encoders bias a place for a whole call, so its score is
its evidence in the best 10 s of speech, which a longer call doesn't add to.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keras_steg.checks.check import Finding
from keras_steg.checks.model.case import Case, EvidenceTest, rounded
from keras_steg.checks.model.evidence import BLOCK_SECONDS, CALIBRATED_SECONDS
from keras_steg.checks.model.reordering import REORDERED
from keras_steg.checks.model.scoring import Scorer
from keras_steg.checks.spans import NEAR_SECONDS, best_stretch, running_sums, union
from keras_steg.codecs.places import field_of
from keras_steg.embed import methods_of
from keras_steg.embed.methods.overwritten import OVERWRITTEN
from keras_steg.formats.events import Stream
from keras_steg.presets.rates import BIT_RATES

_LONGEST_BLOCKS = round(CALIBRATED_SECONDS / BLOCK_SECONDS)
_BLOCKS_IN_A_PIECE = 240  # whose sums stay in the cache
_GROWTH = 0.15  # of a threshold, as the speech grows by a factor of e. Clean pieces' tails ask for about 0.1.
_MOST_MARGIN = 3.0  # as scores have a ceiling. No clean piece of the calibration reaches even the threshold itself.
# These three were chosen on validation talkers.
_VISIBLE_MARGIN = 1.5  # times the threshold. The score that a cover promises is typically half of the true one.
# A quantile of all places' scores, and how many times that a place must have. Packets of mixed sources raise most
# places, and a decoder out of step raises those of the pulses, which are four in ten.
_STANDING_OUT = {0.5: 10, 0.7: 4}
_SIDE_EFFECT = 0.6  # the most that one overwritten place usually gives another, or a family, as a share of its own
_MOST_SPANS = 64  # of a finding, which bounds the search


def _best_in_a_piece(of_bits: np.ndarray) -> np.ndarray:
    sums = running_sums(of_bits[..., 0])
    if len(of_bits) <= _LONGEST_BLOCKS:
        return (sums - np.minimum.accumulate(sums)).max(0)
    padded = np.pad(sums, [(_LONGEST_BLOCKS, 0), (0, 0)])
    return (sums - sliding_window_view(padded, _LONGEST_BLOCKS + 1, 0).min(-1)).max(0)


def scores(of_bits: np.ndarray) -> np.ndarray:
    """From `[blocks, places, BIT_RATES]` to `[places]`: the most evidence, at the first rate, in up to 10 s."""
    firsts = range(0, max(len(of_bits), 1), _BLOCKS_IN_A_PIECE)
    pieces = (of_bits[first : first + _BLOCKS_IN_A_PIECE + _LONGEST_BLOCKS] for first in firsts)
    return np.max([_best_in_a_piece(piece) for piece in pieces], 0)


def _stands_out(found: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Among the places that the stream's modes have."""
    return found >= max(times * np.quantile(found[is_used], quantile) for quantile, times in _STANDING_OUT.items())


def _parabola(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bias b and the information I for which b·r - I·r²/2 passes through `[..., BIT_RATES]`."""
    slopes = totals / BIT_RATES  # b - I·r/2
    information = 2 * (slopes[..., 0] - slopes[..., 1]) / (BIT_RATES[1] - BIT_RATES[0])
    return slopes[..., 0] + information * BIT_RATES[0] / 2, information


def _could_show(of_bits: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """bool `[places]`: the evidence speaks against the full rate, which would have given a clear score (b = I)."""
    totals = of_bits.sum(0, dtype=float)
    information = _parabola(totals)[1] * min(_LONGEST_BLOCKS / len(of_bits), 1)
    expected = information * (BIT_RATES[0] - BIT_RATES[0] ** 2 / 2)
    return (totals[:, -1] < 0) & (expected >= _VISIBLE_MARGIN * thresholds)


def _stretches(of_place: np.ndarray, threshold: float) -> Iterator[slice]:
    """Of `[blocks, 1, BIT_RATES]`: those that hold a passing score, each with the edges that fit it best."""
    unexplored = [(0, len(of_place))]
    for _ in range(2 * _MOST_SPANS):
        if not unexplored:
            return
        low, high = unexplored.pop(0)
        if scores(of_place[low:high])[0] >= threshold:
            first, end = (low + int(edge) for edge in best_stretch(of_place[low:high, 0, 0])[:2])
            yield slice(first, end)
            unexplored += [(low, first), (end, high)]


def _overlap(finding: Finding, spans: list[list[float]]) -> bool:
    return any(start < its_end and its_start < end for start, end in spans for its_start, its_end in finding.spans)


def _listed(words: list[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


class Overwritten(EvidenceTest):
    """Where its finding and a family's cover the same time and field, the stronger explains the other.

    So it is with packets out of order, too.
    """

    @classmethod
    def applies(cls, stream: Stream, scorer: Scorer) -> bool:
        return bool(scorer.thresholds.bits)

    def judge(self, case: Case) -> None:
        if not len(case.speech.places):
            return
        names, of_bits = self.scorer.codec.places.names, case.blocks.of_bits[case.speech.places]
        factor = min(case.margin, _MOST_MARGIN) * (1 + _GROWTH * np.log(max(len(of_bits) / _LONGEST_BLOCKS, 1)))
        thresholds = factor * np.array([self.scorer.thresholds.bits[name] for name in names])
        found, is_used = scores(of_bits), of_bits[..., 0].any(0)
        passing = found >= thresholds
        if not passing.any():
            if count := _could_show(of_bits, thresholds).sum():
                case.looked_for = (
                    f"bits overwritten throughout the speech in {count} of a frame's {is_used.sum()} places"
                )
        elif (clear := np.flatnonzero(passing & _stands_out(found, is_used))).size and found.max() > case.disorder():
            case.suspects = tuple(names[place] for place in np.argsort(-found))
            self._add_finding(case, of_bits, clear, thresholds)
        else:
            case.doubt = case.doubt or "many bits look overwritten, but damaged or mixed-up packets can look so too"

    def _add_finding(self, case: Case, of_bits: np.ndarray, places: np.ndarray, thresholds: np.ndarray) -> None:
        names, speech = self.scorer.codec.places.names, case.blocks[case.speech.places]
        inside = np.zeros(of_bits.shape[:2], bool)
        for place in places:
            for stretch in _stretches(of_bits[:, place, None], thresholds[place]):
                inside[stretch, place] = True
        totals = of_bits.sum(0, dtype=float, where=inside[..., None])

        blocks = speech[np.flatnonzero(inside.any(1))]
        spans = union(zip(blocks.starts, blocks.ends, strict=True), NEAR_SECONDS)
        strengths = self._unexplained({names[place]: float(totals[place].max()) for place in places}, spans, case)
        if not strengths:
            return
        chosen, best = list(map(names.index, strengths)), max(strengths, key=lambda name: strengths[name])
        bias, information = _parabola(totals[names.index(best)])
        rate = round(min(float(bias / information), 1.0), 1)
        blocks = speech[np.flatnonzero(inside[:, chosen].any(1))]
        fields = list(dict.fromkeys(map(field_of, strengths)))
        where = f"{_listed(fields)} (clearest in {best})"
        finding = Finding(
            method=OVERWRITTEN,
            score=round(strengths[best], 2),
            spans=rounded(union(zip(blocks.starts, blocks.ends, strict=True), NEAR_SECONDS, _MOST_SPANS)),
            detail=f"signs of overwritten bits in {where} in about {rate:.0%} of the frames",
            packets=blocks.packet_range(),
            size=max(round(rate * float((speech.frames @ inside[:, chosen]).sum()) / 8), 1),
            rate=rate,
        )
        case.findings.append(finding)
        case.notes = [note for note in case.notes if note.kind != REORDERED]  # overwriting roughens the spectrum too

    def _unexplained(self, strengths: Mapping[str, float], spans: list[list[float]], case: Case) -> dict[str, float]:
        """The places that no family's finding explains. The findings that these explain are withdrawn."""
        rivals = [finding for finding in case.findings if _overlap(finding, spans)]
        for rival in rivals:
            methods = (method for method in methods_of(self.scorer.codec.name) if method.family == rival.method)
            fields = {field for method in methods for field in method.fields}
            shared = [strength for place, strength in strengths.items() if field_of(place) in fields]
            if rival.score > max(shared, default=0):
                strengths = {place: strength for place, strength in strengths.items() if field_of(place) not in fields}
            else:
                case.findings.remove(rival)
        best = max(strengths.values(), default=0)
        case.findings = [one for one in case.findings if one not in rivals or one.score >= _SIDE_EFFECT * best]
        least = max([_SIDE_EFFECT * best, *(rival.score for rival in rivals if rival in case.findings)])
        return {place: strength for place, strength in strengths.items() if strength >= least}
