"""Parts of a record in words, for the terminal and the report."""

from keras_steg.scanning.records import Record


def call_in_words(record: Record) -> str | None:
    return record["call"] and "call {id}, from {from} to {to}".format_map(record["call"])


def sender_in_words(record: Record) -> str | None:
    """None for a file's channel, which has no sender."""
    call = record["call"]
    if not call:
        return "sender unknown: no SIP was seen for it" if record["packets"] else None
    if call["sender"] is None:
        return "sender unknown: the SIP that was seen doesn't show which side it is"
    return f"sent by the {call['sender']}, {call['from' if call['sender'] == 'caller' else 'to']}"
