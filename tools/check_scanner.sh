#!/usr/bin/env bash
# Installs the last commit as the Dockerfile does, from the files that it copies, and uses it outside the checkout.
# With the argument `oldest`, each requirement is held at its lower bound. PYTHON picks the interpreter.
source "$(dirname "$0")/new_environment.sh"
most_megabytes=300

mkdir source
read -ra copied <<<"$(awk '$1 == "COPY" { for (i = 2; i < NF; i++) printf "%s ", $i }' "$root/Dockerfile")"
git -C "$root" archive HEAD "${copied[@]}" | tar -x -C source
if [ "${1:-}" = oldest ]; then sed -i 's/>=/==/' source/tools/scanner-requirements.txt; fi
pip install -q -r source/tools/scanner-requirements.txt
pip install -q --no-deps ./source

megabytes=$(($(du -sk env | cut -f1) * 1024 / 1000000))
[ "$megabytes" -lt $most_megabytes ] || { echo "The scanner takes $megabytes MB." >&2; exit 1; }

capture=$root/samples/calls.pcap speech=$root/samples/speech.flac
keras-steg --help | expect calibrate
keras-steg scan "$capture" --report report.html --save flagged --jsonl | expect '"verdict": "stego"'
keras-steg embed "$speech" hidden.ulaw --method lsb
keras-steg scan - --jsonl <"$capture" | expect '"event": "alert"'
keras-steg scan hidden.ulaw --jsonl | expect '"method": "lsb"'
keras-steg recover "$capture" recovered
python - "$capture" "$speech" <<'PYTHON'
import sys

import keras_steg
import rich.progress  # only a terminal makes a scan load it
from keras_steg.presets.config import shipped_presets

for preset in shipped_presets():
    clean, stego, speech = (record["verdict"] for record in keras_steg.scan(*sys.argv[1:], preset=preset))
    assert stego == "stego" and {clean, speech} <= {"clean", "inconclusive"}, (preset, clean, stego, speech)
PYTHON

needs_more() { (! "$@" 2>&1) | expect 'run `pip install .`'; }
needs_more keras-steg embed "$speech" hidden.g729 --method qim
needs_more keras-steg dataset "$root/samples" data
needs_more keras-steg export g729 served
needs_more keras-steg-train --help
needs_more keras-steg-evaluate --help
echo "The scanner works on $(python -V), in $megabytes MB."
