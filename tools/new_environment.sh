# Sourced by the checks of an install. Moves into a temporary folder with an empty environment, and sets `root` to the
# repository. PYTHON picks the interpreter.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
"${PYTHON:-python3}" -m venv env
export PATH=$work/env/bin:$PATH
unset PYTHONPATH

expect() { grep "$1" >/dev/null || { echo "expected: $1" >&2; exit 1; }; }
