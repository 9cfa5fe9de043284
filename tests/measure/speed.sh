#!/usr/bin/env bash
# Repeats the figures in docs/benchmarks.md. Usage: tests/measure/speed.sh PATH-TO-CUDOCTOR
set -euo pipefail
cudoctor=$1 scripts=$(dirname "$0") scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if command -v nvcc > /dev/null; then
  python3 "$scripts/gpu.py" "$cudoctor"
else
  echo "There is no nvcc, so only the service is measured."
fi
python3 "$scripts/stalls.py" "$cudoctor"
python3 "$scripts/posts.py" "$cudoctor"
"$cudoctor" bench --json --data-dir "$scratch" > "$scratch/run.json"
python3 "$scripts/lab.py" "$cudoctor" "$scratch/run.json"
python3 "$scripts/lab.py" "$cudoctor" "$scratch/run.json" 0
