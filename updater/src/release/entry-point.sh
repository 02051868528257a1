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

# dash drops variables such as `npm_config_@scope:registry`, whose names no shell can spell. They are
# passed on inside one variable, and not as arguments, since other users could read a token there.
if [ -r "/proc/$$/environ" ]; then
  UPDATER_NPM_VARIABLES=$(tr '\n\0' ' \n' <"/proc/$$/environ" | LC_ALL=C grep -i '^npm_config_[^=]*[^a-z0-9_=][^=]*=')
  export UPDATER_NPM_VARIABLES
fi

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
