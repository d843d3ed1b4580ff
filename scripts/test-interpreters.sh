#!/usr/bin/env bash
# test-interpreters.sh [FILTER]
# Fetches each supported Python and Ruby from conda-forge, and runs the interpreter tests on all of
# them, or those that match a GoogleTest filter.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

folder=$(scripts/fetch-runtimes.sh python-3.{8..15} python-3.{13,14}t ruby-3.{1..4} ruby-4.0)
ninja -C build -j "$(nproc)" runtimes_tests
as_root env CI=true ERECORD_TEST_INTERPRETERS="$folder" build/tests/runtimes/runtimes_tests \
    --gtest_filter="${1:-Python*:Ruby*:Yjit.*:Zjit.*}"
