#!/usr/bin/env bash
# Measures the figures of docs/performance.md with RT-BENCH, and keeps the results in FOLDER.
set -euo pipefail
rt_bench=$1 folder=$2
mkdir -p "$folder"

measure() {
	printf '\n== rt-bench run %s --peers\n' "${*:2}"
	"$rt_bench" run "${@:2}" --peers --duration 15s --out "$folder/$1.json"
}

measure way wakeup,ingest,roundtrip,throughput,insert,query,pipeline
measure polling roundtrip --back-to-back --wait poll
measure sleeping roundtrip --back-to-back
measure parked roundtrip --back-to-back --wait park
measure idle roundtrip --back-to-back --let-idle
measure loaded roundtrip --load all --wait park
measure 1KiB throughput --size 1024
measure 64KiB throughput --size 65536
measure queries shared,event,deadline,freshness,stream
measure overload overload
