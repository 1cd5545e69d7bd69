# Seals, tags and publishes the version in Cargo.toml. The archives are those that its gates tested.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: release

jobs:
  name:
    name: Name the tag
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      tag: ${{ steps.version.outputs.tag }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: version
        run: echo "tag=v$(grep -m 1 '^version = ' Cargo.toml | cut -d '"' -f 2)" >>"$GITHUB_OUTPUT"

  # Runs the lanes that are still wanted. Only if the commit is then ready does it seal it, and
  # upload the sealed archives.
  gates:
    name: Gates
    needs: name
    uses: ./.github/workflows/pretag.yml
    with:
      pending: true
      profile: release
      tag: ${{ needs.name.outputs.tag }}
      verdict: false
    permissions:
      actions: read # for the archives that an earlier run has built
      contents: write # for the record branch
      pull-requests: write # to propose the records and the seal

  publish:
    name: Tag and publish
    needs: [name, gates]
    if: needs.gates.outputs.files
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # for the tag and the release
      id-token: write # to sign the provenance
      attestations: write # to store it
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ needs.gates.outputs.files }}
      - run: sha256sum pretag-*.tar.gz >SHA256SUMS
      - uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-checksums: SHA256SUMS
      # Making the tag first fails if the version was released from another commit.
      - name: Tag and publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ needs.name.outputs.tag }}
          NOTES: ${{ needs.gates.outputs.notes }}
        run: |
          gh api "repos/$GH_REPO/git/refs" -f "ref=refs/tags/$TAG" -f "sha=$GITHUB_SHA" ||
            test "$(gh api "repos/$GH_REPO/git/ref/tags/$TAG" --jq .object.sha)" = "$GITHUB_SHA"
          gh release create "$TAG" --verify-tag --generate-notes --notes "$NOTES" pretag-*.tar.gz SHA256SUMS
