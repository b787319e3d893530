import sys

from benchmarks import (
    chores,
    composition,
    families,
    ingest,
    laptop,
    latency,
    live,
    memory,
    postgres,
    proxy,
    reports,
    sources,
)

GROUPS = {
    "ingest": ingest.throughput,
    "push": live.pages,
    "scale": reports.for_staff,
    "verify": reports.verifying,
    "families": families.large,
    "memory": memory.every_row,
    "postgres": postgres.against_sqlite,
    "tap": latency.tap,
    "proxy": proxy.relay,
    "otlp": sources.otlp,
    "import": sources.transcripts,
    "laptop": laptop.commands,
    "composition": composition.errors,
    "chores": chores.waits,
}

if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"unknown: {', '.join(unknown)}; choose among {', '.join(GROUPS)}")
print("| Measure | Ullage | Baseline | Ratio | Target |\n|---|--:|--:|--:|---|")
for name in sys.argv[1:] or GROUPS:
    for result in GROUPS[name]():
        print(result, flush=True)
