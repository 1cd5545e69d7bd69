name: pretag
description: Run manual release gates, keep redacted receipts, record them by pull request, and check a commit before tagging.
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: install, plan, run, record, check or seal. The generated workflow also uses checkout and issues.
    default: run
  config:
    description: The config file, if it is neither pretag.toml nor .github/pretag.toml.
  lanes:
    description: >-
      Lanes, separated by spaces or lines; quote one that has a space. For record, the only lanes
      accepted, each of which must have a receipt. For check and seal, lanes to require.
  profile:
    description: A profile from the config (plan, run, check, seal).
  pending:
    description: true for only the lanes that check still wants (plan, run).
  allow-paid:
    description: true to let paid lanes run (plan, run).
  budget:
    description: The amount after which nothing that pays is started. plan divides it among the lanes (plan, run).
  variables:
    description: NAME=VALUE pairs, separated like lanes (plan, run).
  with:
    description: TOOL@VERSION pairs, separated like lanes, to test those versions (plan, run).
  supported:
    description: true to test each supported release (plan, run).
  at:
    description: The commit to test, with its own config (plan, run). For plan it must be sealed, an ancestor of HEAD, or on a release branch.
  schedule:
    description: The cron of one of the config's schedules, to plan what that wants (plan).
  handoff:
    description: The output handoff of the generated workflow's plan (checkout, run, record).
  terms:
    description: The output terms of a plan, in place of handoff.
  join-legs:
    description: true to put lanes that take turns in an environment into legs of up to six hours (plan).
  keep:
    description: Paths that stay as they are in the workflow's own commit (checkout).
  artifacts:
    description: A pattern of this run's artifacts to download first. For record, all receipts. For run, those of earlier attempts.
  jobs:
    description: How many lanes run at once (run).
  needs-from:
    description: A folder with the receipts of needed lanes. With it, run adds no lane.
  attest:
    description: pass, fail, blocked or waive, to give the lanes the actor's result instead of a run's (plan, run).
  note:
    description: What the person saw, or why they waive (with attest).
  wiring:
    description: Set by the generated workflow, so that plan notices when the config has outgrown it.
  receipts:
    description: The folder that run writes, and that record and seal read. Defaults to pretag-receipts.
  retention-days:
    description: How long the uploaded receipts (run) or the shared binary are kept. Defaults to the repository's setting, and to 30.
  base:
    description: >-
      The branch that the pull request goes to (record, seal). For check, and for a pending or scheduled plan,
      its records and those of its open pull request then count.
  commit:
    description: For record, the only commit whose receipts are accepted. For check and seal, the commit to judge.
  dry-run:
    description: true to print the diff and write nothing (record, seal), or to give no job a leg (plan).
  sign-key:
    description: A private SSH key without a passphrase, to sign all new records but waivers (record).
  to-attest:
    description: A folder. Only write the records there, for actions/attest (record).
  bundle:
    description: The bundle-path of actions/attest, to store with the records that it attests (record).
  remote:
    description: true to count the failures in the open record pull request too (check, seal).
  records-from:
    description: Branches or commits whose records count too, separated like lanes (check, seal).
  config-from:
    description: A protected branch or commit whose config, signers and root decide (check, seal). For plan and run, the commit whose gates test older content.
  as-of:
    description: The time of the verdict, in RFC 3339 (check, seal).
  latest:
    description: true to want a result for the current version of each tracked tool (check, seal).
  tag:
    description: The release's name (seal). plan checks that it is free for the tested commit.
  files-to:
    description: A new folder to copy the release's produced files into. They are uploaded from there too (seal).
  unready:
    description: Why it ships although it is not ready (seal).
  status:
    description: true to post the verdict as a commit status (check).
  token:
    description: The GitHub token, which run never receives. Defaults to the job's own.
  binary:
    description: The path of a pretag binary to use.
  binary-sha256:
    description: The checksum that the file in the input binary must have.
  binary-artifact:
    description: The output artifact-name of the job that shared the binary. It ends in the checksum that the binary must have.
  share:
    description: true to upload the binary for other jobs; static to compile it so that it also runs in a container.
  download-url:
    description: A mirror of one release, with its archives and SHA256SUMS.
  sha256:
    description: The checksum that this runner's archive must have, in place of the release's own list.
  from-source:
    description: true to build the action's own checkout, even where a release exists.

outputs:
  exit-code:
    description: The command's exit code.
    value: ${{ steps.pretag.outputs.exit-code }}
  lanes:
    description: The planned lanes, written as the input lanes takes them (plan).
    value: ${{ steps.pretag.outputs.lanes }}
  legs:
    description: JSON with a text for each job of the generated workflow, which lists its matrix entries without brackets (plan).
    value: ${{ steps.pretag.outputs.legs }}
  handoff:
    description: What the plan has settled for those jobs (plan).
    value: ${{ steps.pretag.outputs.handoff }}
  commit:
    description: The commit that they test (plan).
    value: ${{ steps.pretag.outputs.commit }}
  fetch-depth:
    description: 0 if they need the repository's history, else 1 (plan).
    value: ${{ steps.pretag.outputs.fetch-depth }}
  batch:
    description: The end of the names of their artifacts, or nothing if no job has a leg (plan).
    value: ${{ steps.pretag.outputs.batch }}
  matrices:
    description: The legs as JSON arrays (plan).
    value: ${{ steps.pretag.outputs.matrices }}
  terms:
    description: The handoff as plain JSON (plan).
    value: ${{ steps.pretag.outputs.terms }}
  artifact-name:
    description: The name of the uploaded receipts (run) or produced files (plan, seal), or else of the shared binary.
    value: ${{ steps.pretag.outputs.artifact-name || steps.install.outputs.artifact-name }}
  artifact-url:
    description: Where a signed-in reader can download them (run).
    value: ${{ steps.upload.outputs.artifact-url }}
  pull-request-number:
    description: The record pull request, if there is one (record, seal, check with base).
    value: ${{ steps.pretag.outputs.pull-request-number }}
  pull-request-url:
    description: Its address.
    value: ${{ steps.pretag.outputs.pull-request-url }}
  ready:
    description: true if the commit may be tagged, else false (check).
    value: ${{ steps.pretag.outputs.ready }}
  notes:
    description: The sealed verdict and its disclosures, as Markdown for release notes (seal).
    value: ${{ steps.pretag.outputs.notes }}
  binary-sha256:
    description: The checksum of the shared binary.
    value: ${{ steps.install.outputs.binary-sha256 }}
  binary:
    description: The path of the binary, which is also on PATH for later steps.
    value: ${{ steps.install.outputs.binary }}

runs:
  using: composite
  steps:
    # If the artifact has expired, the next step gets pretag as the job that shared it did.
    - name: Download pretag
      if: inputs.binary-artifact != ''
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: ${{ inputs.binary-artifact }}
        path: ${{ runner.temp }}/pretag-shared

    - name: Find pretag
      id: install
      shell: bash
      env:
        PRETAG_BINARY: ${{ inputs.binary }}
        PRETAG_BINARY_SHA256: ${{ inputs.binary-sha256 }}
        PRETAG_BINARY_ARTIFACT: ${{ inputs.binary-artifact }}
        PRETAG_SHARE: ${{ inputs.share }}
        PRETAG_DOWNLOAD_URL: ${{ inputs.download-url }}
        PRETAG_SHA256: ${{ inputs.sha256 }}
        PRETAG_FROM_SOURCE: ${{ inputs.from-source }}
        PRETAG_REPOSITORY: ${{ github.action_repository }}
      run: exec bash "$GITHUB_ACTION_PATH/.github/action/install.sh"

    - name: Share pretag
      id: share
      if: steps.install.outputs.artifact-name != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.install.outputs.artifact-name }}
        path: ${{ steps.install.outputs.shared }}
        if-no-files-found: error
        retention-days: ${{ inputs.retention-days || '30' }}

    # One artifact that cannot be read must not keep the others from being recorded.
    - name: Download the receipts
      id: download
      if: inputs.artifacts != '' && inputs.command == 'record'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifacts }}
        path: ${{ inputs.receipts || 'pretag-receipts' }}

    # A job whose upload failed has its receipts in its log. No fail there may be overlooked.
    - name: Look for fails in the logs
      id: logs
      if: inputs.artifacts != '' && inputs.command == 'record' && inputs.handoff != ''
      continue-on-error: true
      shell: bash
      env:
        PRETAG_BINARY: ${{ steps.install.outputs.binary }}
        GITHUB_TOKEN: ${{ github.token }}
        PRETAG_INPUT_COMMAND: copy-from-logs
        PRETAG_INPUT_HANDOFF: ${{ inputs.handoff }}
        PRETAG_INPUT_RECEIPTS: ${{ inputs.receipts }}
      run: exec "$PRETAG_BINARY" action

    - name: Download the receipts of earlier attempts
      if: inputs.artifacts != '' && inputs.command == 'run' && github.run_attempt != '1'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ inputs.artifacts }}
        path: ${{ inputs.needs-from || runner.temp }}/earlier

    # The runner signals only the step's first process, so a cancel reaches pretag only after exec.
    - name: Run pretag
      id: pretag
      if: inputs.command != 'install'
      shell: bash
      env:
        PRETAG_BINARY: ${{ steps.install.outputs.binary }}
        # Or Git for Windows' bash rewrites a secret or an input that starts with a slash.
        MSYS2_ENV_CONV_EXCL: "*"
        GITHUB_TOKEN: >-
          ${{ (inputs.command == 'record' || inputs.command == 'check' || inputs.command == 'seal' || inputs.command == 'checkout' || inputs.command == 'issues'
          || (inputs.command == 'plan' && inputs.base != '' && (inputs.pending == 'true' || inputs.schedule != '' || inputs.token != '' || (inputs.attest || 'none') != 'none')))
          && (inputs.token || github.token) || '' }}
        PRETAG_PID_FILE: ${{ runner.temp }}/pretag-run.pid
        PRETAG_INPUT_COMMAND: ${{ inputs.command }}
        PRETAG_INPUT_CONFIG: ${{ inputs.config }}
        PRETAG_INPUT_LANES: ${{ inputs.lanes }}
        PRETAG_INPUT_PROFILE: ${{ inputs.profile }}
        PRETAG_INPUT_PENDING: ${{ inputs.pending }}
        PRETAG_INPUT_ALLOW_PAID: ${{ inputs.allow-paid }}
        PRETAG_INPUT_BUDGET: ${{ inputs.budget }}
        PRETAG_INPUT_VARIABLES: ${{ inputs.variables }}
        PRETAG_INPUT_JOBS: ${{ inputs.jobs }}
        PRETAG_INPUT_NEEDS_FROM: ${{ inputs.needs-from }}
        PRETAG_INPUT_ATTEST: ${{ inputs.attest }}
        PRETAG_INPUT_NOTE: ${{ inputs.note }}
        PRETAG_INPUT_WIRING: ${{ inputs.wiring }}
        PRETAG_INPUT_RECEIPTS: ${{ inputs.receipts }}
        PRETAG_INPUT_BASE: ${{ inputs.base }}
        PRETAG_INPUT_COMMIT: ${{ inputs.commit }}
        PRETAG_INPUT_DRY_RUN: ${{ inputs.dry-run }}
        PRETAG_INPUT_SIGN_KEY: ${{ inputs.sign-key }}
        PRETAG_INPUT_TO_ATTEST: ${{ inputs.to-attest }}
        PRETAG_INPUT_BUNDLE: ${{ inputs.bundle }}
        PRETAG_INPUT_REMOTE: ${{ inputs.remote }}
        PRETAG_INPUT_STATUS: ${{ inputs.status }}
        PRETAG_INPUT_WITH: ${{ inputs.with }}
        PRETAG_INPUT_AT: ${{ inputs.at }}
        PRETAG_INPUT_SUPPORTED: ${{ inputs.supported }}
        PRETAG_INPUT_SCHEDULE: ${{ inputs.schedule }}
        PRETAG_INPUT_HANDOFF: ${{ inputs.handoff }}
        PRETAG_INPUT_JOIN_LEGS: ${{ inputs.join-legs }}
        PRETAG_INPUT_KEEP: ${{ inputs.keep }}
        PRETAG_INPUT_TERMS: ${{ inputs.terms }}
        PRETAG_INPUT_RECORDS_FROM: ${{ inputs.records-from }}
        PRETAG_INPUT_CONFIG_FROM: ${{ inputs.config-from }}
        PRETAG_INPUT_AS_OF: ${{ inputs.as-of }}
        PRETAG_INPUT_LATEST: ${{ inputs.latest }}
        PRETAG_INPUT_TAG: ${{ inputs.tag }}
        PRETAG_INPUT_FILES_TO: ${{ inputs.files-to }}
        PRETAG_INPUT_UNREADY: ${{ inputs.unready }}
      run: exec "$PRETAG_BINARY" action

    # In a container job the runner signals only its Docker client, and pretag is still running.
    - name: Stop pretag
      if: always() && inputs.command == 'run' && runner.os == 'Linux'
      shell: bash
      env:
        PRETAG_PID_FILE: ${{ runner.temp }}/pretag-run.pid
      run: |
        pid=$(cat "$PRETAG_PID_FILE" 2>/dev/null) && kill -INT "$pid" 2>/dev/null || exit 0
        # pretag removes the file once it has torn down and written the receipts.
        for _ in {1..600}; do
          [[ -e $PRETAG_PID_FILE ]] && kill -0 "$pid" 2>/dev/null || break
          sleep 0.1
        done

    - name: Upload the receipts
      id: upload
      if: always() && steps.pretag.outputs.artifact-name != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.pretag.outputs.artifact-name }}
        path: ${{ steps.pretag.outputs.receipts }}
        include-hidden-files: true
        if-no-files-found: warn
        retention-days: ${{ inputs.retention-days }}

    - name: Keep the receipts in the log
      if: always() && steps.upload.outcome == 'failure' && inputs.command == 'run'
      shell: bash
      env:
        PRETAG_BINARY: ${{ steps.install.outputs.binary }}
        PRETAG_INPUT_COMMAND: copy-to-log
        PRETAG_INPUT_RECEIPTS: ${{ steps.pretag.outputs.receipts }}
        PRETAG_INPUT_LOG_FILE: ${{ runner.temp }}/pretag-receipts.log
      run: |
        "$PRETAG_BINARY" action
        echo "::group::The receipts"
        cat "$PRETAG_INPUT_LOG_FILE"
        echo "::endgroup::"
        echo "::error title=pretag::GitHub did not store the receipts; the usual cause is a full storage quota. This log has a copy." \
          "The record job takes a fail from there. So as not to pay for a pass again, record it from your machine: pretag show --run $GITHUB_RUN_ID && pretag record"

    - name: Explain the failed upload
      if: always() && (steps.share.outcome == 'failure' || (steps.upload.outcome == 'failure' && inputs.command != 'run'))
      shell: bash
      run: |
        echo "::error title=pretag::GitHub did not store this job's artifact. No result is lost: re-run the job once there is room." \
          "If the error above names the storage quota, delete old artifacts or raise the spending limit. GitHub recounts the storage only every 6 to 12 hours."

    - name: Explain the failed download
      if: always() && (steps.download.outcome == 'failure' || steps.logs.outcome == 'failure')
      shell: bash
      run: |
        echo "::error title=pretag::Not all receipts could be downloaded, and a missing one may be a fail." \
          "Re-run this job, or record them from your machine: pretag show --run $GITHUB_RUN_ID && pretag record --pr"
        exit 4
