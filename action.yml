name: precedent
description: Tests Cedar and RuleGate policies, and shows who gains access by a pull request
branding: { icon: shield, color: blue }

inputs:
  path:
    description: The folder of policies and tests
    required: true
  fail-on:
    description: "The changes of access that fail the check: any, widened, narrowed or never"
    default: widened
  accept:
    description: A file with the ids of intended changes
  min-coverage:
    description: The least coverage that passes, in percent
  min-score:
    description: The least mutation score that passes, in percent. Without it, nothing is mutated
  sarif:
    description: "`true` uploads the findings of lint to code scanning. Needs `security-events: write`"
    default: "false"
  wheel:
    description: The path or URL of a precedent-cli wheel. Without it, one is compiled and cached

runs:
  using: composite
  steps:
    - id: source
      if: ${{ !inputs.wheel }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/install" key >> "$GITHUB_OUTPUT"'
    - id: cache
      if: ${{ !inputs.wheel }}
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/precedent/wheel
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
      run: '"$GITHUB_ACTION_PATH/.github/action/install" wheel "$WHEEL"'
    # Saved now, because a cache is not saved at the end of a job that fails.
    - if: ${{ !inputs.wheel && steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/precedent/wheel
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_MIN_COVERAGE: ${{ inputs.min-coverage }}
        INPUT_MIN_SCORE: ${{ inputs.min-score }}
        SARIF_FILE: ${{ inputs.sarif == 'true' && format('{0}/precedent.sarif', runner.temp) || '' }}
        GITHUB_TOKEN: ${{ github.token }}
      run: 'python3 "$GITHUB_ACTION_PATH/.github/action/checks.py"'
    # Findings fail the step above, so this one runs whatever its result.
    - if: ${{ !cancelled() && inputs.sarif == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ runner.temp }}/precedent.sarif
        category: precedent/${{ inputs.path }}
