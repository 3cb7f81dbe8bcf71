"""From files that hold one recording to the events of its channels."""
