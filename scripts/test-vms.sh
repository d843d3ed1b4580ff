#!/usr/bin/env bash
# test-vms.sh [FILTER]
# Fetches each supported JDK, .NET and Node from conda-forge, and runs their tests on all of them, or those
# that match a GoogleTest filter.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

folder=$(scripts/fetch-runtimes.sh openjdk-{8,11,21,25} dotnet-{8,9,10} nodejs-{18,20,22,24,26})
scripts/unpack-debian-node.sh
ninja -C build -j "$(nproc)" java_tests dotnet_tests node_tests
status=0
for tests in java/java_tests dotnet/dotnet_tests node/node_tests; do
    as_root env CI=true ERECORD_TEST_RUNTIMES="$folder" "build/tests/$tests" --gtest_brief=1 \
        --gtest_filter="${1:-*}" || status=$?
done
exit "$status"
