name: uvscope check
description: Fail a build if it blocks the Node.js event loop, or blocks it more than the main branch does.

inputs:
  command:
    description: The command to judge, such as `npm test`. With `load`, it starts the server.
    required: true
  load:
    description: A command that loads the server, whose port is in $UVSCOPE_PORT.
    default: ''
  options:
    description: Options of `uvscope check`. With none, and no uvscope.ini, the limit is `--max-stall 100ms`.
    default: ''
  baseline-branch:
    description: Runs on this branch are stored, and all others are compared with its latest. Empty for no baseline.
    default: ${{ github.event.repository.default_branch }}
  name:
    description: Tells apart the baselines and traces of several checks, or of a matrix's jobs.
    default: check
  working-directory:
    description: Where the command runs.
    default: .

runs:
  using: composite
  steps:
    - name: Install uvscope
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/install.sh"'

    - name: Fetch the baseline
      if: inputs.baseline-branch != '' && github.ref != format('refs/heads/{0}', inputs.baseline-branch)
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/uvscope/${{ inputs.name }}/baseline
        key: uvscope/${{ inputs.name }}/${{ inputs.baseline-branch }}/${{ github.run_id }}.${{ github.run_attempt }}
        restore-keys: uvscope/${{ inputs.name }}/${{ inputs.baseline-branch }}/

    - name: Check
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_LOAD: ${{ inputs.load }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_BASELINE_BRANCH: ${{ inputs.baseline-branch }}
        INPUT_NAME: ${{ inputs.name }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/check.sh"'

    - name: Store the baseline
      if: always() && steps.check.outputs.is-baseline == 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/uvscope/${{ inputs.name }}/baseline
        key: uvscope/${{ inputs.name }}/${{ inputs.baseline-branch }}/${{ github.run_id }}.${{ github.run_attempt }}

    - name: Keep the trace of a check that did not pass
      if: always() && steps.check.outcome == 'failure'
      uses: actions/upload-artifact@v4
      with:
        name: uvscope-${{ inputs.name }}
        path: ${{ runner.temp }}/uvscope/${{ inputs.name }}/trace
        if-no-files-found: ignore
        overwrite: true
