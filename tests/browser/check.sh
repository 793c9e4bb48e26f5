#!/usr/bin/env bash
# Installs what the browser tests need, lints all JavaScript, and type-checks the pages' scripts.
set -euo pipefail
cd "$(dirname "$0")/../.."

npm ci --prefix tests/browser --no-audit --no-fund --loglevel error
tools=tests/browser/node_modules/.bin
"$tools/eslint" --config tests/browser/eslint.config.js --max-warnings 0 src tests
# Each page's scripts share one global scope, so each page is a project of its own.
for project in tests/browser/tsconfig.*.json; do
    "$tools/tsc" --project "$project"
done
