"""Writes a flagged call's files: its capture, its sound, and what can be read of its hidden data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from keras_steg.errors import InputError
from keras_steg.formats.reading import recordings
from keras_steg.formats.speech import write_speech
from keras_steg.outputs.entries import Entry
from keras_steg.outputs.recovery import INDEX, KEY_NEEDED, Recovery
from keras_steg.outputs.saving import sound
from keras_steg.outputs.saving.excerpt import as_captures
from keras_steg.outputs.saving.folder import Folder
from keras_steg.outputs.saving.payloads import stem_for
from keras_steg.outputs.saving.spool import Copy
from keras_steg.scanning.inputs import STANDARD_INPUT, Input, Reader, file_size
from keras_steg.scanning.scanner import Scanner

_SOUND, _RECOVERED = ".wav", "-recovered"
_ENDINGS = (".pcap", ".pcapng", _SOUND, _RECOVERED)
_LONGEST_CALL_ID = 80

Listing = dict[str, Any]  # as the manifest has it


class Exhibits:
    """`new_scanner` gives one that is `recovering`. It is asked when the first call is written."""

    def __init__(self, folder: Folder, payload_types: Mapping[int, str], new_scanner: Callable[[], Scanner]) -> None:
        self._folder, self._payload_types, self._scanner = folder, payload_types, cache(new_scanner)

    def write(self, call: list[Entry], packets: Sequence[Copy], payloads: Sequence[Path]) -> Listing:
        """`payloads` are the files of its flagged streams. What can't be made is `missing`, with the cause."""
        path, stream = call[0].record["path"], call[0].stream
        name = stream.call.id[:_LONGEST_CALL_ID] if stream.call else stream.source and stream.name
        stem = self._folder.free_stem(stem_for(path, name or None), _ENDINGS)
        captures = list(self._write_captures(stem, packets))
        files = [self._folder.listing(file, "the call's packets") for file in captures]
        files += [self._folder.listing(file, "a flagged stream's frames or samples") for file in payloads]
        can_be_read_again = not stream.source and path != STANDARD_INPUT and file_size(path) is not None
        sources = [str(file) for file in ([path] if can_be_read_again else captures or payloads)]

        def inputs() -> Iterator[Input]:
            if not sources:
                raise InputError("its input can't be read a second time")
            return Reader(self._payload_types, join=bool(captures)).inputs(sources)

        missing = {}
        for kind, write in (("sound", self._write_sound), ("recovered", self._write_recovered)):
            try:
                files += write(stem, call, inputs())
            except (InputError, CalledProcessError) as error:
                missing[kind] = str(error)
        if "recovered" in missing and not (captures or can_be_read_again):
            missing["recovered"] = "an audio file that comes through a pipe isn't kept whole: scan it as a file"
        return {"files": files, "missing": missing, "records": [entry.record for entry in call]}

    def _write_captures(self, stem: str, packets: Sequence[Copy]) -> Iterator[Path]:
        for suffix, data in as_captures(packets):
            with (draft := self._folder.drafts / "capture").open("wb") as file:
                file.writelines(data)
            yield self._folder.place(draft, stem, suffix)

    def _write_sound(self, stem: str, call: list[Entry], inputs: Iterator[Input]) -> list[Listing]:
        sound.check_length(max(entry.record["seconds"] or 0.0 for entry in call))
        sides, samples = sound.mix([recording for source in inputs for recording in recordings(source.events)])
        write_speech(draft := self._folder.drafts / f"sound{_SOUND}", samples)
        holds = f"its sound, with these channels: {', '.join(sides)}"
        return [self._folder.listing(self._folder.place(draft, stem, _SOUND), holds)]

    def _write_recovered(self, stem: str, call: list[Entry], inputs: Iterator[Input]) -> list[Listing]:
        recovery, cause = Recovery(), "nothing could be read"
        for result in self._scanner().results(inputs):
            recovery.add(result)
            cause = result.verdict.reason if result.verdict.verdict == "error" else cause
        if not recovery.candidates:
            raise InputError(KEY_NEEDED if recovery.unread else cause)
        recovery.write(draft := self._folder.drafts / "recovered")
        folder = self._folder.place(draft, stem, _RECOVERED)
        contents = {entry["file"]: f"hidden data: {entry['kind']}" for entry in recovery.entries()}
        contents[INDEX] = "where the hidden data was found"
        return [self._folder.listing(folder / name, holds) for name, holds in contents.items()]
