#!/usr/bin/env bash
# Makes the scenarios' pictures in this folder again. The charts come from `shoal reproduce`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
shoal=../../shoal
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# picture STEP SCENARIO EVAL_FLAG...
picture() {
  "$shoal" eval "${@:2}" --episodes 1 --record "$scratch/$2.db" >/dev/null
  "$shoal" export "$scratch/$2.db" --step "$1" --out "$2.svg" --force
}

picture 10 search --preset unknown --seat greedy --seed 8
picture 400 swarm --preset obstacles --seat seeker
picture 10 islands --seat red=admiral --seed 2
picture 110 intent
picture 28 formation --preset cluttered --seat planner
