"""The models of one scan: a scorer for each codec, loaded when its first stream comes."""


class Scorers:
    pass
