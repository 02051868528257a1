#!/usr/bin/env bash
# Other scripts source this file, to build for a target that the machine has no C compiler for.

fail() {
  echo "error: $*" >&2
  exit 1
}

has_target() {
  [[ -d $(rustc --print target-libdir --target "$1") ]]
}

# Puts `cargo-zigbuild` on PATH, which is cargo with Zig as the C compiler and linker, and adds to the
# array `options` what it needs for the given targets. Where rustup can add no target, Rust's standard
# library is compiled from conda-forge's source.
use_zig() {
  local version cache tools target
  version=$(rustc -vV | sed -n 's/^release: //p')
  cache=$(realpath -m "${ACC_TEST_CACHE:-.cache}")
  tools=$cache/musl/$version
  if [[ ! -x $tools/zig/bin/cargo-zigbuild ]]; then
    rm -rf "$tools/zig.partial"
    python3 -m pip install --quiet --only-binary :all: --target "$tools/zig.partial" \
      ziglang==0.14.1 cargo-zigbuild==0.24.1 >&2
    mv "$tools/zig.partial" "$tools/zig"
  fi
  export PATH=$tools/zig/bin:$tools/zig/ziglang:$PATH
  export ZIG_GLOBAL_CACHE_DIR=$tools/zig-cache CARGO_ZIGBUILD_CACHE_DIR=$tools/zig-cache

  for target; do
    has_target "$target" && continue
    if [[ ! -e $tools/.complete ]]; then
      command -v micromamba >/dev/null || fail "run \`rustup target add $*\`, or install micromamba"
      flock "$cache/micromamba.lock" micromamba create --log-level error --yes --no-deps --prefix "$tools/rust" \
        --channel conda-forge "rust-src=$version" >/dev/null
      touch "$tools/.complete"
    fi
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$tools/rust/lib/rustlib/src/rust/library
    [[ $target != *-musl ]] || export RUSTFLAGS="-Clink-self-contained=no ${RUSTFLAGS:-}"
    options+=('-Zbuild-std=std,panic_unwind')
    return
  done
}
