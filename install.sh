#!/bin/sh
# Builds the tuned binaries and runs `acc install` with this script's options.
# With --build-only it prints their directory instead.
set -eu

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

if ! command -v cargo >/dev/null; then
  echo 'error: cargo was not found' >&2
  echo 'hint: install Rust 1.95 or later and a C compiler, then run this again' >&2
  exit 4
fi

# Rust's version and cargo's settings are those of the checkout.
build() (
  cd "$checkout"
  triple=$(rustc -vV | sed -n 's/^host: //p')
  target=${CARGO_TARGET_DIR:-target}
  mkdir -p "$target"
  target=$(CDPATH='' cd -- "$target" && pwd)

  # A program starts sooner with musl than with glibc. SQLite and ring need its C compiler too.
  musl=${triple%-gnu}-musl
  if [ -d "$(rustc --print target-libdir --target "$musl" 2>/dev/null)" ] &&
    command -v musl-gcc >/dev/null; then
    triple=$musl
    export TARGET_CC="${TARGET_CC:-musl-gcc}"
  fi

  # A hook is two process starts, and a static program at a fixed address starts much sooner. Some
  # distributions ship no static C library, so an empty program is linked first.
  flags='-C target-feature=+crt-static -C relocation-model=static'
  # shellcheck disable=SC2086 # the flags are separate words
  if [ "$(uname -s)" = Linux ] &&
    echo 'fn main() {}' | rustc ${RUSTFLAGS:-} $flags --target "$triple" -o "$target/link-probe" - 2>/dev/null; then
    export RUSTFLAGS="${RUSTFLAGS:-} $flags"
  fi

  # Naming the target keeps those flags away from build scripts and macros.
  cargo build --locked --release --package acc --features release-tool \
    --target "$triple" --target-dir "$target" >&2 || exit
  printf '%s\n' "$target/$triple/release"
)

binaries=$(build)
if [ "${1:-}" = --build-only ]; then
  printf '%s\n' "$binaries"
else
  exec "$binaries/acc" install "$@"
fi
