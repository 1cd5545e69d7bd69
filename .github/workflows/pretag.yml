# Written by `pretag workflow` from pretag's config. Change that, and run the command again.
name: pretag
run-name: pretag ${{ inputs.lanes || inputs.profile }} ${{ inputs.request }}

on:
  workflow_dispatch:
    inputs:
      lanes:
        description: Gates, lanes or globs, separated by spaces. Empty means all.
        type: string
      profile:
        description: A profile from the config
        type: string
      pending:
        description: Only the lanes that the tag check still wants
        type: boolean
        default: false
      allow-paid:
        description: Allow paid lanes
        type: boolean
        default: false
      variables:
        description: NAME=VALUE pairs, separated by spaces. Never a secret.
        type: string
      dry-run:
        description: Show the plan, and run nothing
        type: boolean
        default: false
      attest:
        description: Give these lanes a result under your own name
        type: choice
        options: [none, pass, fail, blocked, waive]
        default: none
      note:
        description: What you saw, or why you waive
        type: string
      request:
        description: Leave empty. The command `pretag dispatch` finds its run by this.
        type: string

permissions: {}

jobs:
  plan:
    name: plan
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      lanes: ${{ steps.plan.outputs.lanes }}
      matrices: ${{ steps.plan.outputs.matrices }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Plan
        id: plan
        uses: ./
        with:
          command: plan
          lanes: ${{ inputs.lanes }}
          profile: ${{ inputs.profile }}
          pending: ${{ inputs.pending }}
          allow-paid: ${{ inputs.allow-paid }}
          variables: ${{ inputs.variables }}
          attest: ${{ inputs.attest }}
          note: ${{ inputs.note }}
          wiring: "f4ac4eb003e04f9b"

  # Lanes that get a result without running, and so without secrets: a person attests them, or
  # they are paid and were not allowed.
  settle:
    name: settle
    needs: plan
    if: ${{ !inputs.dry-run && fromJSON(needs.plan.outputs.matrices).settle[0] }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        lanes: ${{ fromJSON(needs.plan.outputs.matrices).settle }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Settle
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.lanes }}
          allow-paid: ${{ inputs.allow-paid }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          attest: ${{ inputs.attest }}
          note: ${{ inputs.note }}

  # Every secret that a job names reaches its runner, so lanes share a job only if they share
  # their secrets. A job also starts when one that it needs has failed: pretag then decides lane
  # by lane, from the receipts.
  gate-tests:
    name: tests
    needs: [plan]
    if: >-
      !cancelled() && needs.plan.result == 'success' && !inputs.dry-run
      && fromJSON(needs.plan.outputs.matrices).gate-tests[0]
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        lanes: ${{ fromJSON(needs.plan.outputs.matrices).gate-tests }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install pretag
        uses: ./
        with:
          command: install
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.lanes }}
          allow-paid: ${{ inputs.allow-paid }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs

  gate-install:
    name: install
    needs: [plan, settle, gate-tests]
    if: >-
      !cancelled() && needs.plan.result == 'success' && !inputs.dry-run
      && fromJSON(needs.plan.outputs.matrices).gate-install[0]
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: read
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        lanes: ${{ fromJSON(needs.plan.outputs.matrices).gate-install }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install pretag
        uses: ./
        with:
          command: install
      - name: Download the receipts of tests
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-tests-*
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.lanes }}
          allow-paid: ${{ inputs.allow-paid }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs

  gate-action:
    name: action
    needs: [plan, settle, gate-tests]
    if: >-
      !cancelled() && needs.plan.result == 'success' && !inputs.dry-run
      && fromJSON(needs.plan.outputs.matrices).gate-action[0]
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        lanes: ${{ fromJSON(needs.plan.outputs.matrices).gate-action }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install pretag
        uses: ./
        with:
          command: install
      - name: Download the receipts of tests
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-tests-*
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.lanes }}
          allow-paid: ${{ inputs.allow-paid }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs

  # The only job that can write. It has no gate's secret, and runs after a failure or a cancel too.
  record:
    name: record
    needs:
      - plan
      - settle
      - gate-tests
      - gate-install
      - gate-action
    if: always() && needs.plan.result == 'success' && !inputs.dry-run && needs.plan.outputs.lanes != ''
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # for the branch that holds the records
      pull-requests: write # for its pull request
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install pretag
        uses: ./
        with:
          command: install
      - name: Download the receipts
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-*
          path: ${{ runner.temp }}/pretag-receipts
      - name: Record
        uses: ./
        with:
          command: record
          receipts: ${{ runner.temp }}/pretag-receipts
          lanes: ${{ needs.plan.outputs.lanes }}
          commit: ${{ github.sha }}
          base: ${{ github.ref_type == 'tag' && github.event.repository.default_branch || github.ref_name }}
