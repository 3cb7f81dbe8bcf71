"""What the checks on bytes and headers share: ways to read bytes, and tests of whether they mean something.

A `Rule` reads a lane of bits from a `Carrier`. Cheap screens point at places in the lanes, `search` looks closely at
those places, and a `Trail` does so window by window as a stream's bytes come in.
"""
