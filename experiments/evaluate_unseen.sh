#!/usr/bin/env bash
# Trains the models of flags/unseen, and measures them on the validation talkers of what each has not seen.
set -euo pipefail

measure() {
  local name=$1 rows=$2 presets=()
  for run in everything "${@:3}"; do
    [ -d "runs/$run/preset" ] || python experiments/train.py --flagfile="experiments/flags/unseen/$run.flags"
    presets+=("--preset=runs/$run/preset")
  done
  python experiments/evaluate.py --data=runs/data/g729-start --methods=qim,pitch --where="rate in [0, 0.2] and $rows" \
    --lengths=1 "${presets[@]}" --out="runs/unseen-$name"
}

measure corpus "talker.str.startswith('so_')" no-speechocean no-speechocean-plain
measure encoder "encoder == 'bcg729'" no-bcg729 one-encoder
