#!/usr/bin/env bash
# Rebuilds one shipped preset: its data, its runs, its thresholds and its card.
# Run it in the repository's root. Run it again to resume; only the thresholds and the card are then made anew.
set -euo pipefail
data=${KERAS_STEG_DATA:?set KERAS_STEG_DATA to the corpus folder}
preset=${1:?name a preset}

for_g729=(start/g729-codebook start/g729-families)
for_pcmu=(start/pcmu-start start/pcmu-long)
case $preset in
  g729) sets=(g729 g729-covers released) runs=("${for_g729[@]}") ;;
  g729-fast) sets=(g729 g729-covers released) runs=("${for_g729[@]}" g729) ;;
  pcmu) sets=(pcmu pcmu-matching) runs=("${for_pcmu[@]}") ;;
  pcma) sets=(pcmu pcma) runs=("${for_pcmu[@]}" start/pcma-start) ;;
  pcm16) sets=(pcmu pcmu-matching pcm16) runs=("${for_pcmu[@]}" pcmu start/pcm16-start) ;;
  g722) sets=(g722) runs=() ;;
  amr) sets=(amr amr-covers) runs=(start/amr-start) ;;
  amr-wb) sets=(amr-wb amr-wb-pulse amr-wb-covers) runs=(start/amr-wb-start start/amr-wb-pulse) ;;
  *) echo "no recipe for $preset" >&2; exit 2 ;;
esac

experiments/make_data.sh "${sets[@]}" "test-${preset%-fast}"
for run in "${runs[@]}" "$preset"; do
  python experiments/train.py --flagfile="experiments/flags/$run.flags"
done

beside=()
if [[ $preset == amr* ]]; then # docs/scoring.md says why these keep the thresholds of the run before
  before=runs/${runs[-1]#start/}/preset
  python tools/set_thresholds.py "$data" "$before"
  beside=(--bits-beside "$before")
fi
python tools/set_thresholds.py "$data" "runs/$preset/preset" "${beside[@]}"
python tools/ship_preset.py "$preset"
