# Written by `pretag workflow` from pretag's config. Change that, and run the command again.
# Only a gate's own job gets its secrets, only `record` can write, and no input reaches a shell.
name: pretag
run-name: pretag ${{ inputs.tag }} ${{ inputs.lanes || inputs.profile }} ${{ inputs.at }} ${{ inputs.request }}

on:
  workflow_dispatch:
    inputs:
      lanes: { type: string, description: "Gates, lanes or globs, separated by spaces. Empty means all." }
      profile: { type: string, description: "A profile from the config" }
      pending: { type: boolean, description: "Only the lanes that the tag check still wants" }
      allow-paid: { type: boolean, description: "Allow paid lanes" }
      budget: { type: string, description: "The most that the run may spend, such as 2.50" }
      variables: { type: string, description: "NAME=VALUE pairs, separated by spaces. Never a secret." }
      with: { type: string, description: "TOOL@VERSION pairs, separated by spaces. Each version gets a job." }
      at: { type: string, description: "A release, a release branch or an earlier commit, to test in place of this one" }
      supported: { type: boolean, description: "Test each supported release in place of this commit" }
      config-from: { type: string, description: "With at or supported, the commit whose gates to use" }
      tag: { type: string, description: "Seal the tested commit as this release, if it is ready afterwards" }
      dry-run: { type: boolean, description: "Show the plan, and run nothing" }
      attest: { type: choice, description: "Give these lanes a result under your own name", options: [none, pass, fail, blocked, waive], default: none }
      note: { type: string, description: "What you saw, or why you waive" }
      request: { type: string, description: "Leave empty. The command `pretag dispatch` finds its run by this." }
  # For a release workflow of your own. GitHub wants the inputs declared again.
  workflow_call:
    inputs: {
      lanes: { type: string }, profile: { type: string }, pending: { type: boolean },
      allow-paid: { type: boolean }, budget: { type: string }, variables: { type: string },
      with: { type: string }, at: { type: string }, supported: { type: boolean },
      config-from: { type: string }, tag: { type: string }, dry-run: { type: boolean },
      attest: { type: string, default: none }, note: { type: string }, request: { type: string },
      verdict: { type: boolean, default: true, description: "Work out the output `ready`" } }
    outputs:
      ready: { value: "${{ jobs.record.outputs.ready || 'false' }}" }
      notes: { value: "${{ jobs.record.outputs.notes }}" }
      files: { value: "${{ jobs.record.outputs.files }}" } # the artifact with the sealed release's files
      pull-request-url: { value: "${{ jobs.record.outputs.pull-request-url }}" }

permissions: {}

env:
  # The results go to the run's own branch. A pull request uses its base, and a tag the default branch.
  RECORDS_BRANCH: ${{ github.base_ref || (github.ref_type == 'tag' && github.event.repository.default_branch) || github.ref_name }}

jobs:
  # Downloads or compiles pretag. No gate's code runs here, so the other jobs can trust the SHA-256
  # that ends the artifact's name. If artifacts cannot be stored, the run stops here, before it pays.
  build:
    name: build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions: { contents: read }
    outputs: { binary: "${{ steps.install.outputs.artifact-name }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: install
        uses: ./
        with: { command: install, share: true, retention-days: 2 }

  build-2:
    name: build-2
    needs: plan
    if: needs.plan.outputs.gate-binary || needs.plan.outputs.gate-tour
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions: { contents: read }
    outputs: { binary: "${{ steps.install.outputs.artifact-name }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: install
        uses: ./
        with: { command: install, share: true, retention-days: 2 }

  build-3:
    name: build-3
    needs: plan
    if: needs.plan.outputs.gate-binary-2 || needs.plan.outputs.gate-tour-2
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    permissions: { contents: read }
    outputs: { binary: "${{ steps.install.outputs.artifact-name }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: install
        uses: ./
        with: { command: install, share: true, retention-days: 2 }

  build-4:
    name: build-4
    needs: plan
    if: needs.plan.outputs.gate-binary-3 || needs.plan.outputs.gate-tour-3
    runs-on: macos-15-intel
    timeout-minutes: 30
    permissions: { contents: read }
    outputs: { binary: "${{ steps.install.outputs.artifact-name }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: install
        uses: ./
        with: { command: install, share: true, retention-days: 2 }

  build-5:
    name: build-5
    needs: plan
    if: needs.plan.outputs.gate-binary-4 || needs.plan.outputs.gate-tour-4
    runs-on: macos-15
    timeout-minutes: 30
    permissions: { contents: read }
    outputs: { binary: "${{ steps.install.outputs.artifact-name }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: install
        uses: ./
        with: { command: install, share: true, retention-days: 2 }

  build-6:
    name: build-6
    needs: plan
    if: needs.plan.outputs.gate-binary-5 || needs.plan.outputs.gate-tour-5
    runs-on: windows-2025
    timeout-minutes: 30
    permissions: { contents: read }
    outputs: { binary: "${{ steps.install.outputs.artifact-name }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: install
        uses: ./
        with: { command: install, share: true, retention-days: 2 }

  # Decides which lanes each job runs. Its summary shows the plan.
  plan:
    name: plan
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions: { contents: read, pull-requests: read, actions: read } # for unmerged results, and earlier runs' files
    # No output holds a bracket: GitHub would drop it as a secret if any secret is indented JSON.
    outputs:
      commit: ${{ steps.plan.outputs.commit }}
      fetch-depth: ${{ steps.plan.outputs.fetch-depth }}
      batch: ${{ steps.plan.outputs.batch }} # ends this plan's artifact names; empty if no lane runs
      handoff: ${{ steps.plan.outputs.handoff }} # the planned lanes, and their shares of the budget
      files: ${{ steps.plan.outputs.artifact-name }}
      settle: ${{ fromJSON(steps.plan.outputs.legs || '{}').settle }}
      gate-tests: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-tests }}
      gate-install: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-install }}
      gate-action: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-action }}
      gate-binary: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-binary }}
      gate-binary-2: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-binary-2 }}
      gate-binary-3: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-binary-3 }}
      gate-binary-4: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-binary-4 }}
      gate-binary-5: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-binary-5 }}
      gate-tour: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-tour }}
      gate-tour-2: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-tour-2 }}
      gate-tour-3: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-tour-3 }}
      gate-tour-4: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-tour-4 }}
      gate-tour-5: ${{ fromJSON(steps.plan.outputs.legs || '{}').gate-tour-5 }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ (inputs.at || inputs.supported || inputs.tag) && '0' || '1' }}" }
      - name: Plan
        id: plan
        uses: ./
        with:
          command: plan
          binary-artifact: ${{ needs.build.outputs.binary }}
          lanes: ${{ inputs.lanes }}
          profile: ${{ inputs.profile }}
          pending: ${{ inputs.pending }}
          allow-paid: ${{ inputs.allow-paid }}
          budget: ${{ inputs.budget }}
          variables: ${{ inputs.variables }}
          with: ${{ inputs.with }}
          at: ${{ inputs.at }}
          supported: ${{ inputs.supported }}
          config-from: ${{ inputs.config-from }}
          tag: ${{ inputs.tag }}
          dry-run: ${{ inputs.dry-run }}
          attest: ${{ inputs.attest }}
          note: ${{ inputs.note }}
          token: ${{ github.token }}
          retention-days: 2
          base: ${{ env.RECORDS_BRANCH }}
          wiring: "9e772ac4f470cbfb-58d26c41" # a digest of the jobs below: the plan stops if the config needs others

  # Gives a result, without secrets, to lanes that a person attests, or that are paid and not allowed.
  settle:
    name: settle
    needs: [plan, build]
    if: needs.plan.outputs.settle
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.settle)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - name: Settle
        uses: ./
        with:
          command: run
          binary-artifact: ${{ needs.build.outputs.binary }}
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          attest: ${{ inputs.attest }}
          note: ${{ inputs.note }}

  # Every secret that a job names reaches its runner, so lanes share a job only if they share their secrets.
  gate-tests:
    name: tests
    needs: [plan, build]
    if: needs.plan.outputs.gate-tests
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-tests)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build.outputs.binary }}" }
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-tests-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-install:
    name: install
    needs: [plan, settle, gate-tests, build]
    # It starts after another gate has failed too: pretag then decides lane by lane.
    if: ${{ !cancelled() && needs.plan.outputs.gate-install && needs.plan.result == 'success' && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-install)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build.outputs.binary }}" }
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      - name: "Download the receipts of tests"
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-tests-*-${{ needs.plan.outputs.batch }}
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-install-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-action:
    name: action
    needs: [plan, settle, gate-tests, build]
    # It starts after another gate has failed too: pretag then decides lane by lane.
    if: ${{ !cancelled() && needs.plan.outputs.gate-action && needs.plan.result == 'success' && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-action)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build.outputs.binary }}" }
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      - name: "Download the receipts of tests"
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-tests-*-${{ needs.plan.outputs.batch }}
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-action-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-binary:
    name: binary
    needs: [plan, build-2]
    if: needs.plan.outputs.gate-binary
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-binary)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      # The setup sees the tested commit's files, except under `keep`, where today's actions are.
      - name: Get the tested commit's files
        if: needs.plan.outputs.fetch-depth == '0' # only then may that be another commit
        uses: ./
        with:
          command: checkout
          binary-artifact: ${{ needs.build-2.outputs.binary }}
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          keep: .github .pretag action.yml
      - name: "Install a C compiler for musl"
        run: "sudo apt-get update && sudo apt-get install --yes musl-tools"
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-2.outputs.binary }}" }
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-binary-2:
    name: binary
    needs: [plan, build-3]
    if: needs.plan.outputs.gate-binary-2
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-binary-2)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      # The setup sees the tested commit's files, except under `keep`, where today's actions are.
      - name: Get the tested commit's files
        if: needs.plan.outputs.fetch-depth == '0' # only then may that be another commit
        uses: ./
        with:
          command: checkout
          binary-artifact: ${{ needs.build-3.outputs.binary }}
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          keep: .github .pretag action.yml
      - name: "Install a C compiler for musl"
        run: "sudo apt-get update && sudo apt-get install --yes musl-tools"
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-3.outputs.binary }}" }
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-binary-3:
    name: binary
    needs: [plan, build-4]
    if: needs.plan.outputs.gate-binary-3
    runs-on: macos-15-intel
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-binary-3)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      # macOS's own bash 3.2 does not stop at a failing [[ ]], (( )) or subshell.
      - name: Install a current bash
        run: if ((BASH_VERSINFO[0] < 4)) && command -v brew; then brew install bash; fi
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-4.outputs.binary }}" }
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-binary-4:
    name: binary
    needs: [plan, build-5]
    if: needs.plan.outputs.gate-binary-4
    runs-on: macos-15
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-binary-4)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      # macOS's own bash 3.2 does not stop at a failing [[ ]], (( )) or subshell.
      - name: Install a current bash
        run: if ((BASH_VERSINFO[0] < 4)) && command -v brew; then brew install bash; fi
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-5.outputs.binary }}" }
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-binary-5:
    name: binary
    needs: [plan, build-6]
    if: needs.plan.outputs.gate-binary-5
    runs-on: windows-2025
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-binary-5)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-6.outputs.binary }}" }
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-tour:
    name: tour
    needs: [plan, settle, gate-binary, gate-binary-2, gate-binary-3, gate-binary-4, gate-binary-5, build-2]
    # It starts after another gate has failed too: pretag then decides lane by lane.
    if: ${{ !cancelled() && needs.plan.outputs.gate-tour && needs.plan.result == 'success' && needs.build-2.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-tour)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-2.outputs.binary }}" }
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      - name: "Download the receipts of binary"
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }}
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-tour-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-tour-2:
    name: tour
    needs: [plan, settle, gate-binary, gate-binary-2, gate-binary-3, gate-binary-4, gate-binary-5, build-3]
    # It starts after another gate has failed too: pretag then decides lane by lane.
    if: ${{ !cancelled() && needs.plan.outputs.gate-tour-2 && needs.plan.result == 'success' && needs.build-3.result == 'success' }}
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-tour-2)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-3.outputs.binary }}" }
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      - name: "Download the receipts of binary"
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }}
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-tour-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-tour-3:
    name: tour
    needs: [plan, settle, gate-binary, gate-binary-2, gate-binary-3, gate-binary-4, gate-binary-5, build-4]
    # It starts after another gate has failed too: pretag then decides lane by lane.
    if: ${{ !cancelled() && needs.plan.outputs.gate-tour-3 && needs.plan.result == 'success' && needs.build-4.result == 'success' }}
    runs-on: macos-15-intel
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-tour-3)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      # macOS's own bash 3.2 does not stop at a failing [[ ]], (( )) or subshell.
      - name: Install a current bash
        run: if ((BASH_VERSINFO[0] < 4)) && command -v brew; then brew install bash; fi
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-4.outputs.binary }}" }
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      - name: "Download the receipts of binary"
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }}
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-tour-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-tour-4:
    name: tour
    needs: [plan, settle, gate-binary, gate-binary-2, gate-binary-3, gate-binary-4, gate-binary-5, build-5]
    # It starts after another gate has failed too: pretag then decides lane by lane.
    if: ${{ !cancelled() && needs.plan.outputs.gate-tour-4 && needs.plan.result == 'success' && needs.build-5.result == 'success' }}
    runs-on: macos-15
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-tour-4)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      # macOS's own bash 3.2 does not stop at a failing [[ ]], (( )) or subshell.
      - name: Install a current bash
        run: if ((BASH_VERSINFO[0] < 4)) && command -v brew; then brew install bash; fi
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-5.outputs.binary }}" }
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      - name: "Download the receipts of binary"
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }}
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-tour-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  gate-tour-5:
    name: tour
    needs: [plan, settle, gate-binary, gate-binary-2, gate-binary-3, gate-binary-4, gate-binary-5, build-6]
    # It starts after another gate has failed too: pretag then decides lane by lane.
    if: ${{ !cancelled() && needs.plan.outputs.gate-tour-5 && needs.plan.result == 'success' && needs.build-6.result == 'success' }}
    runs-on: windows-2025
    timeout-minutes: 75
    permissions: { contents: read }
    strategy:
      fail-fast: false
      matrix: { leg: "${{ fromJSON(format('[{0}]', needs.plan.outputs.gate-tour-5)) }}" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build-6.outputs.binary }}" }
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      - name: "Download the receipts of binary"
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: pretag-receipts-binary-*-${{ needs.plan.outputs.batch }}
          path: ${{ runner.temp }}/pretag-needs/1
      - name: Run
        uses: ./
        with:
          command: run
          lanes: ${{ matrix.leg }}
          handoff: ${{ needs.plan.outputs.handoff }}
          variables: ${{ inputs.variables }}
          needs-from: ${{ runner.temp }}/pretag-needs
          artifacts: pretag-receipts-tour-*-${{ needs.plan.outputs.batch }} # so that a re-run repeats no pass

  # Proposes the results in a pull request, after a failure or a cancel too. It has no gate's secret.
  record:
    name: record
    needs: [build, plan, settle, gate-tests, gate-install, gate-action, gate-binary, gate-binary-2, gate-binary-3, gate-binary-4, gate-binary-5, gate-tour, gate-tour-2, gate-tour-3, gate-tour-4, gate-tour-5]
    if: always() && needs.plan.result == 'success' && (needs.plan.outputs.batch || inputs.tag || inputs.verdict)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # for a fail that a job could only keep in its log
      contents: write # for the branch that holds the records
      pull-requests: write # for its pull request
    outputs:
      ready: ${{ steps.check.outputs.ready }}
      notes: ${{ steps.seal.outputs.notes }}
      files: ${{ steps.seal.outputs.artifact-name }}
      pull-request-url: ${{ steps.record.outputs.pull-request-url || steps.seal.outputs.pull-request-url || steps.check.outputs.pull-request-url }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false, fetch-depth: "${{ needs.plan.outputs.fetch-depth }}" }
      - uses: ./
        with: { command: install, binary-artifact: "${{ needs.build.outputs.binary }}" }
      - name: Record
        id: record
        if: needs.plan.outputs.batch
        uses: ./
        with:
          command: record
          handoff: ${{ needs.plan.outputs.handoff }}
          receipts: ${{ runner.temp }}/pretag-receipts
          artifacts: pretag-receipts-*-${{ needs.plan.outputs.batch }}
          base: ${{ env.RECORDS_BRANCH }}
      - name: Download the files that earlier runs produced
        if: needs.plan.outputs.files
        continue-on-error: true # pretag then names the file that it lacks
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { name: "${{ needs.plan.outputs.files }}", path: .git/pretag/produced }
      # A result that was not recorded may be a fail, so these two steps run only if all were.
      - name: Seal
        id: seal
        if: inputs.tag && !inputs.dry-run && !contains(needs.*.result, 'cancelled')
        uses: ./
        with:
          command: seal
          commit: ${{ needs.plan.outputs.commit }}
          profile: ${{ inputs.profile }}
          base: ${{ env.RECORDS_BRANCH }}
          tag: ${{ inputs.tag }}
          receipts: ${{ runner.temp }}/pretag-receipts
          files-to: ${{ runner.temp }}/pretag-release
      - name: Check
        id: check
        if: inputs.verdict && !contains(needs.*.result, 'cancelled')
        continue-on-error: true # "not ready" is an answer for the caller, and no failure
        uses: ./
        with:
          command: check
          commit: ${{ needs.plan.outputs.commit }}
          profile: ${{ inputs.profile }}
          base: ${{ env.RECORDS_BRANCH }}
          records-from: HEAD

# Nothing below affects a run. `pretag workflow` notes a digest of each pin that it chose above.
# By these digests pretag tells an updated pin, which it keeps, from a changed config: actions/checkout=cec2cd4e actions/download-artifact=acdd0298
