#!/usr/bin/env bash
# test-interpreters.sh [FILTER]
# Fetches each supported Python, Ruby, PHP and Perl, builds one of each against musl, and runs the
# interpreter tests on all of them, or those that match a GoogleTest filter.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

folder=$(scripts/fetch-runtimes.sh python-3.{8..15} python-3.{13,14}t ruby-3.{1..4} ruby-4.0 \
    php-{7.4,8.0,8.1,8.4,8.5} perl-5.{32,44})
scripts/build-on-musl.sh python ruby php perl
ninja -C build -j "$(nproc)" runtimes_tests php_tests perl_tests
# Tests whose programs need what those builds lack, recorded or not.
unfit_for_musl=(
    'Python*.StacksEqualItsOwnTracebacks/*musl' # no OpenSSL
    'PythonStates.AreFoundBehindAnyKey/*musl'   # musl has 128 keys
    'PythonStates.CodeIsNotNamedAfter*/*musl'   # its host is linked with glibc
    'Ruby*.StacksEqualItsOwnBacktraces*/*musl'  # no zlib
    'Ruby.HoldsEveryFrameOfAChainOf1500*/*musl' # Ruby takes musl's stack for a small one
    'Ruby.IsWalkedAndWovenWhenStripped/*musl'   # ldd is glibc's
    'Php*musl_*_jit'                            # the JIT crashes as it starts
)
printf 'SKIPPED: %s\n' "${unfit_for_musl[@]}" >&2
everything="Python*:Ruby*:Yjit.*:Zjit.*:Php*:Perl*-$(IFS=: && echo "${unfit_for_musl[*]}")"
status=0
for tests in runtimes/runtimes_tests php/php_tests perl/perl_tests; do
    as_root env CI=true ERECORD_TEST_INTERPRETERS="$folder" ERECORD_TEST_RUNTIMES="$folder" \
        "build/tests/$tests" --gtest_brief=1 \
        --gtest_filter="${1:-$everything}" || status=$?
done
exit "$status"
