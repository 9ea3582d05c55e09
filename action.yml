name: placeproof
description: Prove where Kubernetes pods can and cannot land, with the real scheduler
inputs:
  command:
    description: What follows `placeproof` on the command line, quoted as in a shell. Nothing in it is expanded.
    default: audit --check
  working-directory:
    description: The folder to run in.
    default: .
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      name: Install placeproof
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/placeproof"
        "$RUNNER_TEMP/placeproof/bin/python" -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH" pytest-xdist
        # An entry of the cache is never updated, so its key follows the source, which pins the programs.
        cd "$GITHUB_ACTION_PATH"
        digest=$(find src -name '*.py' -print0 | sort -z | xargs -0 cat | sha256sum)
        echo "source=${digest:0:16}" >> "$GITHUB_OUTPUT"
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/placeproof-cache
        key: placeproof-${{ runner.arch }}-${{ hashFiles('**/*.policy.yaml', '**/Chart.yaml', '**/*.tf') }}-${{ steps.install.outputs.source }}
        restore-keys: placeproof-${{ runner.arch }}-
    - name: Run placeproof
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        PLACEPROOF_CACHE_DIR: ${{ runner.temp }}/placeproof-cache
      # -P keeps the repository's own modules off Python's path.
      run: |
        "$RUNNER_TEMP/placeproof/bin/python" -P -c '
        import os, shlex, sys
        from placeproof.cli import main
        sys.argv[1:] = shlex.split(os.environ["COMMAND"])
        main()'
