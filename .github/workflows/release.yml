# Tags, publishes and seals the version in Cargo.toml, but only if pretag says that it may be tagged.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release

jobs:
  check:
    name: May this be tagged?
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: read # for failures that wait in the record pull request
      statuses: write # for the verdict that a tag ruleset can require
    outputs:
      tag: ${{ steps.version.outputs.tag }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          command: check
          commit: ${{ github.sha }}
          status: true
      - name: Name the tag
        id: version
        run: echo "tag=v$(pretag --version | cut -d ' ' -f 2)" >>"$GITHUB_OUTPUT"

  build:
    name: ${{ matrix.target }}
    needs: check
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, exe: .exe }
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: pretag${{ matrix.exe }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install a C compiler for musl
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build
        env:
          # What `pretag init` writes after `uses:`.
          PRETAG_ACTION: ${{ github.repository }}@${{ github.sha }}
          CC_aarch64_unknown_linux_musl: musl-gcc
          # So that it needs no Visual C++ runtime.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
        run: |
          rustup target add "$TARGET"
          CARGO_PROFILE_RELEASE_STRIP=true cargo build --release --locked --target "$TARGET"
      - name: Try it and pack it
        run: |
          "target/$TARGET/release/$PROGRAM" demo "$RUNNER_TEMP/tour"
          mkdir dist
          tar -czf "dist/pretag-$TARGET.tar.gz" LICENSE -C "target/$TARGET/release" "$PROGRAM"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  publish:
    name: Tag and publish
    needs: [check, build]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # for the tag and the release
      id-token: write # to sign the provenance
      attestations: write # to store it
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true
      - run: sha256sum pretag-*.tar.gz >SHA256SUMS
      - uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-checksums: SHA256SUMS
      # Making the tag first fails if the version was released from another commit.
      - name: Tag and publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ needs.check.outputs.tag }}
        run: |
          gh api "repos/$GH_REPO/git/refs" -f "ref=refs/tags/$TAG" -f "sha=$GITHUB_SHA" ||
            test "$(gh api "repos/$GH_REPO/git/ref/tags/$TAG" --jq .object.sha)" = "$GITHUB_SHA"
          gh release create "$TAG" --verify-tag --generate-notes pretag-*.tar.gz SHA256SUMS

  seal:
    name: Seal the release
    needs: [check, publish]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # for the record branch
      pull-requests: write # to propose the seal
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          command: seal
          tag: ${{ needs.check.outputs.tag }}
          commit: ${{ github.sha }}
