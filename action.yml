name: DAPS check
description: Fail on theorems that rest on `sorry` or on other axioms, and suggest premises and proofs

inputs:
  project:
    description: The folder of the Lake project. `lake` must be on PATH
    default: .
  targets:
    description: Libraries, programs or modules, separated by spaces. By default Lake's default targets
    default: ""
  allow:
    description: Axioms to allow beside the standard three, separated by spaces
    default: ""
  baseline:
    description: A file of known findings, from the repository's root
    default: ""
  changed-since:
    description: Report only what changes since this git ref affect. It needs `fetch-depth` 0
    default: ""
  prove:
    description: Whether to run the hammer on each `sorry`
    default: "false"
  strategy:
    description: Prove with this strategy of `daps_prove`, and the model of the job's environment
    default: ""
  sarif:
    description: Also write the findings to this file, as SARIF
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version-file: ${{ github.action_path }}/.python-version
        update-environment: false

    - id: keys
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        digest() { git hash-object --stdin; }
        cd "$PROJECT"
        own=$(cd "$GITHUB_ACTION_PATH" && cat pyproject.toml lean/Daps/Version.lean | digest)
        lean=$({ echo "$PYTHON $PWD"; lean --version; } | digest)
        echo "stem=daps-$RUNNER_OS-$RUNNER_ARCH-$own-$lean" >> "$GITHUB_OUTPUT"
        # The server's folder has its secret, and stays out of the cache.
        {
          echo "paths<<END"
          printf '%s\n' "$RUNNER_TEMP"/daps/{venv,index,tools}
          echo "END"
        } >> "$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.keys.outputs.paths }}
        key: ${{ steps.keys.outputs.stem }}-${{ hashFiles('**/lake-manifest.json') }}
        restore-keys: ${{ steps.keys.outputs.stem }}-

    - name: Install DAPS
      if: steps.cache.outputs.cache-matched-key == ''
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/daps/venv"
        "$PYTHON" -m pip --python "$RUNNER_TEMP/daps/venv" install --quiet "$GITHUB_ACTION_PATH"

    - id: check
      name: Check
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        TARGETS: ${{ inputs.targets }}
        ALLOW: ${{ inputs.allow }}
        BASELINE: ${{ inputs.baseline }}
        CHANGED_SINCE: ${{ inputs.changed-since }}
        PROVE: ${{ inputs.prove }}
        STRATEGY: ${{ inputs.strategy }}
        SARIF: ${{ inputs.sarif }}
        IS_CACHED: ${{ steps.cache.outputs.cache-hit }}
      run: |
        # On Windows, `pwd` spells the drive without the colon that would split PATH.
        venv=$(cd "$RUNNER_TEMP" && pwd)/daps/venv
        export DAPS_HOME="$RUNNER_TEMP/daps" PATH="$venv/bin:$venv/Scripts:$PATH"
        set -o noglob
        options=(--github "--project=$PROJECT")
        for axiom in $ALLOW; do options+=("--allow=$axiom"); done
        [[ -z $BASELINE ]] || options+=("--baseline=$BASELINE")
        [[ -z $CHANGED_SINCE ]] || options+=("--changed-since=$CHANGED_SINCE")
        [[ -z $SARIF ]] || options+=("--sarif=$SARIF")
        [[ $PROVE != true ]] || options+=(--prove)
        [[ -z $STRATEGY ]] || options+=("--strategy=$STRATEGY")
        options+=(--)
        for target in $TARGETS; do options+=("$target"); done
        status=0
        daps check "${options[@]}" || status=$?
        # A clean project needs no index, but the first `sorry` should find one in the cache.
        [[ $status == 2 || $IS_CACHED == true ]] || daps index --project="$PROJECT" || true
        daps stop
        echo "status=$status" >> "$GITHUB_OUTPUT"
        exit "$status"

    - if: >-
        !cancelled() && steps.cache.outputs.cache-hit != 'true'
        && (steps.check.outputs.status == '0' || steps.check.outputs.status == '1')
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.keys.outputs.paths }}
        key: ${{ steps.cache.outputs.cache-primary-key }}
