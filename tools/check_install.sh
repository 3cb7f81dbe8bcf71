#!/usr/bin/env bash
# Installs the last commit in a new environment, as a wheel, an sdist or from git, and uses it outside the checkout.
# PYTHON picks the interpreter.
source "$(dirname "$0")/new_environment.sh"

case ${1:?give wheel, sdist or git} in
  git) pip install -q "git+file://$root" ;;
  wheel | sdist)
    git clone -q "$root" source
    pip install -q build
    python -m build --outdir dist source >build.log
    if [ "$1" = wheel ]; then pip install -q dist/*.whl; else pip install -q dist/*.tar.gz; fi ;;
  *) echo "give wheel, sdist or git" >&2; exit 2 ;;
esac

# Nobody, root included, can write into a cache folder that is a file: the package is as good as read-only.
package=$(python -c 'import keras_steg; print(keras_steg.__path__[0])')
find "$package" -name __pycache__ -prune -exec rm -r {} +
find "$package" -name __init__.py -printf '%h/__pycache__\0' | xargs -0 touch
export XDG_CACHE_HOME=$work/cache

diff <(ls "$package/presets/shipped") <(ls "$root/keras_steg/presets/shipped")
test -s "$package/scanning/record.schema.json"
keras-steg scan "$root/samples/calls.pcap" --report report.html >scan.log
expect "1 clean, 1 stego" <scan.log
keras-steg embed "$root/samples/speech.flac" hidden.g729 --method pitch --rate 1 --key 9
keras-steg scan hidden.g729 --jsonl | expect '"method": "pitch"'
test -n "$(find cache -name '*.nbi')"

mkdir speech
for talker in a b c; do cp "$root/samples/speech.flac" speech/$talker.flac; done
keras-steg dataset speech data
keras-steg-train --data=data --run=run --start_from=g729-fast --model=lookup_net --epochs=1 --steps_per_epoch=5
keras-steg export run/preset served
test -s served/1/saved_model.pb
echo "The $1 install works on $(python -V)."
