#!/bin/sh
# Starts the native launcher from the package for this platform, which it finds as Node would.
# It needs neither Node nor an install script.
case $(uname -sm) in
  'Linux x86_64') platforms='linux-x64' ;;
  'Linux aarch64' | 'Linux arm64') platforms='linux-arm64' ;;
  # Under Rosetta, this shell and the npm that chose the package may disagree.
  Darwin*) platforms='darwin-arm64 darwin-x64' ;;
  *) platforms='' ;;
esac

script=$0
while [ -L "$script" ]; do
  target=$(readlink "$script")
  case $target in
    /*) script=$target ;;
    *) script=$(dirname "$script")/$target ;;
  esac
done
directory=$(CDPATH='' cd -P -- "$(dirname "$script")" && pwd)

while [ -n "$directory" ]; do
  directory=${directory%/*}
  for platform in $platforms; do
    launcher="$directory/node_modules/@PACKAGE@-$platform/@LAUNCHER@"
    if [ -x "$launcher" ]; then
      exec "$launcher" --entry-point=@ENTRY_POINT@ "$@"
    fi
  done
done

echo "error: the binaries of @PACKAGE@ for $(uname -sm) are not installed" >&2
echo 'hint: install it again with its optional dependencies; it runs on Linux and macOS, x64 and arm64' >&2
exit 4
