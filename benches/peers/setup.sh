#!/usr/bin/env bash
# Installs and builds the peers into DIR, each tuned for this processor.
# Needs x86-64 Linux, Python 3.11+, gcc and cargo.
set -euo pipefail
dir=$(realpath -m "${1:?usage: setup.sh DIR}")
cd "$(dirname "$0")"
mkdir -p "$dir/bin"
python3 -m venv "$dir/venv"
"$dir/venv/bin/pip" install -q -r requirements.txt

gcc -O3 -march=native -Wall -fopenmp -ffast-math -mprefer-vector-width=512 mkl.c -o "$dir/bin/mkl" \
    -funroll-loops -fvariable-expansion-in-unroller --param max-variable-expansions-in-unroller=3 \
    -I "$dir/venv/include" -L "$dir/venv/lib" -Wl,-rpath,"$dir/venv/lib" -Wl,--no-as-needed \
    -l:libmkl_intel_lp64.so.3 -l:libmkl_sequential.so.3 -l:libmkl_core.so.3 -lm -ldl
RUSTFLAGS="-C target-cpu=native" cargo build -q --release --manifest-path rayon_rand/Cargo.toml \
    --target-dir "$dir/target"
cp "$dir/target/release/rayon_rand" "$dir/bin"
