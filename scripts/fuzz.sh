#!/bin/sh
# Usage: fuzz.sh SECONDS [TARGET...]
# Runs libFuzzer on the targets of src/fuzz, one after another. It needs a C++ compiler, and no nightly Rust.
# Corpora, logs and failing inputs stay in target/fuzz/TARGET/; the next run tries those inputs first.
set -eu

seconds=$1
shift

# Only this crate is instrumented, so the dependencies are those of any debug build.
binary=$(cargo rustc --locked --lib --profile test --message-format json-render-diagnostics \
    --features libfuzzer-sys/link_libfuzzer --config profile.dev.package.libfuzzer-sys.opt-level=1 -- \
    --cfg fuzzing -C opt-level=1 -C debug-assertions -C overflow-checks -C passes=sancov-module \
    -C llvm-args=-sanitizer-coverage-level=3 -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
    -C llvm-args=-sanitizer-coverage-pc-table -C llvm-args=-sanitizer-coverage-trace-compares |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
[ -n "$binary" ]

engine() {
    "$binary" --exact "fuzz::engine::$1" --nocapture --test-threads=1
}

cd "$(dirname "$binary")/../.."
targets=${*:-$(engine list | sed -n 's/^target //p')}
status=0
for target in $targets; do
    home=fuzz/$target
    mkdir -p "$home/corpus" "$home/failed"
    export FUZZ_TARGET="$target" FUZZ_CORPUS="$home/corpus"
    export FUZZ_OPTIONS="-max_total_time=$seconds -max_len=16384 -timeout=10 -rss_limit_mb=512 -print_final_stats=1
        -artifact_prefix=$home/failed/ $home/corpus $home/failed"
    if engine search >"$home/log" 2>&1; then
        echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$home/log") inputs, no failure"
    else
        echo "$target: FAILED, see $PWD/$home/log"
        grep -a -A 1 -E 'panicked at|ERROR' "$home/log" | head -n 2
        status=1
    fi
done
exit $status
