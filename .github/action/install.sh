#!/usr/bin/env bash
# Puts pretag on the job's PATH. The first of these wins: the binary that was named, one already
# on PATH, this version's release, a build of the action's own checkout.
# It must also run under macOS's bash 3.2 and BSD tools, and under Git for Windows' bash.
set -euo pipefail

fail() {
  printf 'error: %s\n  help: %s\n' "$1" "$2" >&2
  exit 2
}

machine=$(uname -m | sed s/arm64/aarch64/)
exe=
case $(uname -s) in
  Linux) target=$machine-unknown-linux-musl ;;
  Darwin) target=$machine-apple-darwin ;;
  # Windows on Arm runs this one too.
  MINGW* | MSYS*) target=x86_64-pc-windows-msvc exe=.exe ;;
  *) fail "pretag is not supported on $(uname -s)" "use a Linux, macOS or Windows runner" ;;
esac
program=pretag$exe

# A path as this shell's tools need it: tar takes the D of D:\a for a host.
for_shell() {
  if [[ -n $exe ]]; then cygpath -u "$1"; else printf '%s\n' "$1"; fi
}

# A path as the runner and other programs need it.
for_runner() {
  if [[ -n $exe ]]; then cygpath -w "$1"; else printf '%s\n' "$1"; fi
}

# The file that runs under this name.
program_at() {
  local path
  path=$(for_shell "$1")
  if [[ -f $path$exe ]]; then path+=$exe; fi
  printf '%s\n' "$path"
}

script=$(for_shell "${BASH_SOURCE[0]}")
temp=$(for_shell "$RUNNER_TEMP")
source_dir=$(cd "$(dirname "$script")/../.." && pwd)
version=$(awk -F '"' '/^version = / { print $2; exit }' "$source_dir/Cargo.toml")
cache=$(for_shell "$RUNNER_TOOL_CACHE")/pretag
work=$(mktemp -d "$temp/pretag-install.XXXXXX")
trap 'rm -rf "$work"' EXIT

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Leaves a copy for action.yml to upload.
share() {
  local folder digest
  folder=$(mktemp -d "$temp/pretag-share.XXXXXX")
  cp "$1" "$folder/$program"
  digest=$(sha256 <"$folder/$program")
  {
    echo "shared=$(for_runner "$folder")"
    echo "artifact-name=pretag-binary-$target-${folder##*.}-$digest"
    echo "binary-sha256=$digest"
  } >>"$GITHUB_OUTPUT"
}

# Ends the script, with this file as the job's pretag.
use() {
  local bin
  bin=$(mktemp -d "$temp/pretag-bin.XXXXXX")
  if [[ -n $exe ]]; then
    cp "$1" "$bin/$program"
  else
    ln -s "$(cd "$(dirname "$1")" && pwd)/$(basename "$1")" "$bin/$program"
  fi
  "$bin/$program" --version
  if [[ ${PRETAG_SHARE:-false} != false ]]; then share "$1"; fi
  for_runner "$bin" >>"$GITHUB_PATH"
  echo "binary=$(for_runner "$bin/$program")" >>"$GITHUB_OUTPUT"
  exit 0
}

use_if_cached() {
  if [[ -x $cache/$1/$program ]]; then use "$cache/$1/$program"; fi
}

# The rename keeps a job on the same machine from seeing half a file.
cache_and_use() {
  mkdir -p "$cache/$1"
  cp "$2" "$cache/$1/$program.$$"
  mv "$cache/$1/$program.$$" "$cache/$1/$program"
  use "$cache/$1/$program"
}

fetch() {
  curl --fail --silent --show-error --location --retry 2 --connect-timeout 15 --max-time 300 \
    --output "$work/$2" --url "$1/$2"
}

# Returns only when there is no release to be had. One that fails its checksum is fatal.
use_release() {
  local url=$1 archive="pretag-$target.tar.gz" wanted found
  wanted=$(tr '[:upper:]' '[:lower:]' <<<"${PRETAG_SHA256:-}")
  if [[ -z $wanted ]]; then
    fetch "$url" SHA256SUMS || return 0
    wanted=$(awk -v name="$archive" '$2 == name { print $1 }' "$work/SHA256SUMS")
    [[ -n $wanted ]] || return 0
  fi
  [[ $wanted =~ ^[0-9a-f]{64}$ ]] ||
    fail "the checksum for $archive is not a SHA-256" "give the 64 hex digits from SHA256SUMS"
  use_if_cached "release-$wanted"
  fetch "$url" "$archive" || return 0
  found=$(sha256 <"$work/$archive")
  [[ $found == "$wanted" ]] ||
    fail "$archive has the wrong checksum: wanted $wanted, found $found" \
      "do not use this download; check the inputs download-url and sha256, or set from-source"
  tar -xzf "$work/$archive" -C "$work" "$program"
  cache_and_use "release-$wanted" "$work/$program"
}

use_build() {
  local digest name value allowed=() command=(build) flags=()
  cd "$source_dir"
  digest=$(find Cargo.toml Cargo.lock src -type f | LC_ALL=C sort | while read -r name; do
    echo "$name"
    cat "$name"
  done | sha256)
  # A container may have an older C library than this machine, or another.
  if [[ ${PRETAG_SHARE:-} == static && $target == *linux* ]]; then
    digest+=-static command=(rustc) flags=(-- -C target-feature=+crt-static)
  fi
  use_if_cached "source-$target-$digest"
  command -v cargo >/dev/null ||
    fail "pretag $version must be built here, and cargo is not installed" \
      "install Rust in an earlier step, or name a pretag in the input binary"
  # Build scripts are other people's code: they get what a toolchain needs, and no secret.
  for name in PATH HOME TMPDIR CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN SSL_CERT_FILE SSL_CERT_DIR \
    CARGO_HTTP_CAINFO HTTPS_PROXY https_proxy NO_PROXY no_proxy DEVELOPER_DIR SDKROOT \
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERPROFILE APPDATA LOCALAPPDATA \
    PROGRAMFILES 'ProgramFiles(x86)' ProgramData INCLUDE LIB; do
    if value=$(printenv "$name") && [[ -n $value ]]; then allowed+=("$name=$value"); fi
  done
  # Elsewhere, so that a repository which holds this copy cannot impose its own toolchain and settings.
  cd "$work"
  env -i "${allowed[@]}" cargo "${command[@]}" --profile action --locked --bin pretag --target-dir "$work/target" \
    --manifest-path "$source_dir/Cargo.toml" ${flags[@]+"${flags[@]}"}
  cache_and_use "source-$target-$digest" "$work/target/action/$program"
}

[[ ${PRETAG_SHARE:-false} =~ ^(true|false|static)$ ]] ||
  fail "the input share is \`$PRETAG_SHARE\`" "write true, false or static"

if [[ -n ${PRETAG_BINARY_ARTIFACT:-} ]]; then
  if [[ -f $temp/pretag-shared/$program ]]; then
    PRETAG_BINARY=$temp/pretag-shared/$program PRETAG_BINARY_SHA256=${PRETAG_BINARY_ARTIFACT##*-}
  else
    echo "::warning title=pretag::The shared pretag has expired or was deleted, so this job gets its own." \
      "To keep it longer, set binary-retention-days under [workflow]."
  fi
fi

if [[ -n ${PRETAG_BINARY:-} ]]; then PRETAG_BINARY=$(program_at "$PRETAG_BINARY"); fi

if [[ -n ${PRETAG_BINARY_SHA256:-} ]]; then
  [[ -f ${PRETAG_BINARY:-} ]] ||
    fail "the input binary-sha256 is set, and binary names no file" "download the shared binary first"
  found=$(sha256 <"$PRETAG_BINARY")
  [[ $found == "$(tr '[:upper:]' '[:lower:]' <<<"$PRETAG_BINARY_SHA256")" ]] ||
    fail "the binary has the wrong checksum: wanted $PRETAG_BINARY_SHA256, found $found" \
      "do not use it: something replaced the artifact after it was shared"
  # An artifact keeps no modes.
  chmod +x "$PRETAG_BINARY"
fi

if [[ -n ${PRETAG_BINARY:-} ]]; then
  [[ -f $PRETAG_BINARY && -x $PRETAG_BINARY ]] ||
    fail "the input binary does not name an executable file" "check the path and the file's mode"
  use "$PRETAG_BINARY"
fi

case ${PRETAG_FROM_SOURCE:-false} in
  true) use_build ;;
  false) ;;
  *) fail "the input from-source is neither true nor false" "write one of the two" ;;
esac

# A job that asks for one particular download gets that, whatever is on PATH.
if [[ -z ${PRETAG_DOWNLOAD_URL:-}${PRETAG_SHA256:-} ]] && installed=$(command -v pretag); then
  use "$(program_at "$installed")"
fi

if [[ -n ${PRETAG_DOWNLOAD_URL:-} ]]; then
  use_release "${PRETAG_DOWNLOAD_URL%/}"
elif [[ -n ${PRETAG_REPOSITORY:-} ]]; then
  use_release "$GITHUB_SERVER_URL/$PRETAG_REPOSITORY/releases/download/v$version"
fi
echo "No release of pretag $version for $target is within reach, so it comes from source."
use_build
