"""File names. Headerless payloads can only be told apart by them; everything else is told by content."""

RAW_CODECS = {
    **dict.fromkeys((".g729", ".g729a", ".g729b", ".729"), "g729"),
    **dict.fromkeys((".ulaw", ".pcmu", ".ul", ".mulaw", ".g711u"), "pcmu"),
    **dict.fromkeys((".alaw", ".pcma", ".al", ".g711a"), "pcma"),
    **dict.fromkeys((".pcm", ".sln"), "pcm16"),
}
SUFFIX_OF_CODEC = {"g729": ".g729", "pcmu": ".ulaw", "pcma": ".alaw", "pcm16": ".pcm"}
AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".mp3", ".ogg", ".opus", ".aif", ".aiff", ".au", ".caf")
