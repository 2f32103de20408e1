#!/usr/bin/env bash
# ./run.sh        train, evaluate and count on generated crowds
# ./run.sh test   run the tests; further arguments go to pytest
# ./run.sh ARGS   run `lstn ARGS`
# Each first makes .venv and installs into it, if need be. PYTHON chooses the interpreter.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=$root/.venv

install() {
  local wanted python=${PYTHON:-python3}
  wanted="$root $(cat "$root/requirements.txt" "$root/pyproject.toml" | cksum)"
  [[ -f $venv/installed && $(<"$venv/installed") == "$wanted" ]] && return
  if [[ ! -x $venv/bin/python ]]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
      echo "run.sh: $python is not Python 3.11 or newer. Try: PYTHON=python3.12 ./run.sh" >&2
      exit 2
    fi
    "$python" -m venv "$venv" || { rm -rf "$venv"; exit 2; }
  fi
  echo "Installing into $venv ..." >&2
  "$venv/bin/python" -m pip install --quiet --editable "$root[dev]" >&2
  echo "$wanted" >"$venv/installed"
}

install
if [[ $# -eq 0 ]]; then
  run=runs/synthetic_fast
  "$venv/bin/lstn" train --config="$root/configs/synthetic.py" --workdir=$run
  "$venv/bin/lstn" generate $run/video/crowd.mp4 --overwrite
  "$venv/bin/lstn" count $run/video/crowd.mp4 --model=$run --overwrite \
    --csv=$run/counts.csv --overlay=$run/overlay.mp4
  echo "Counts: $run/counts.csv"
  echo "Overlay: $run/overlay.mp4"
elif [[ $1 == test ]]; then
  cd "$root"
  exec "$venv/bin/python" -m pytest "${@:2}"
else
  exec "$venv/bin/lstn" "$@"
fi
