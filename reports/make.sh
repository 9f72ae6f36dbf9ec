#!/usr/bin/env bash
# Run a report's study, or resume it, and copy the results beside its study file.
#
#   reports/make.sh ablations DATA_DIRECTORY [--workers 1]
set -euo pipefail
name=$1 data=$(realpath "$2")
cd "$(dirname "$0")/.."

ln -sfn "$data" reports/data # for the studies that name files
.venv/bin/harness run-grid "reports/$name/study.yaml" --data reports/data --out "runs/$name" "${@:3}"

rm -rf "reports/$name"/{tables,figures}
cp -r "runs/$name"/{tables,figures} "reports/$name"

# A resumed study can have been trained at other commits than the one that made its tables.
trained_at=$(.venv/bin/python - "runs/$name" <<'END'
import pathlib, sys
from harness.tracking.backends import open_store
runs = open_store(None, pathlib.Path(sys.argv[1])).list_runs()
jobs = [run.tags for run in runs if "job" in run.tags]
print(*sorted({tags.get("mlflow.source.git.commit", "unknown")[:12] for tags in jobs}))
END
)
cat >"reports/$name/made-by.txt" <<END
command: harness run-grid reports/$name/study.yaml --data reports/data
commit: $(git rev-parse --short=12 HEAD)$(git diff --quiet HEAD -- harness tasks "reports/$name/study.yaml" || echo ' with changes')
trained at: $trained_at
END
