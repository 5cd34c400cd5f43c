name: adlc
description: Test an MCP server by what its calls really change.

inputs:
  command:
    description: What starts the server, split as a shell would split it. No shell runs it.
  settings:
    description: The settings file. By default, the nearest adlc.toml.
  arguments:
    description: More options of `adlc test`, split like the command.
  working-directory:
    description: Where adlc runs, and where the paths in the other inputs start.
    default: .
  reports:
    description: The folder for the JSON, JUnit, SARIF and HTML reports. Empty for none.
    default: adlc-reports
  install-only:
    description: With true, put adlc on PATH and test nothing.
    default: "false"

outputs:
  status:
    description: pass, fail, usage or inconclusive.
    value: ${{ steps.test.outputs.status }}
  exit-code:
    description: That of `adlc test`.
    value: ${{ steps.test.outputs.exit-code }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.test.outputs.json }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.test.outputs.junit }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.test.outputs.sarif }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.test.outputs.html }}

runs:
  using: composite
  steps:
    # The job's own Python stays as it is, since the server may need it.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    # hashFiles sees only the workspace, and the action lies outside it.
    - id: prepare
      name: Name the wheel, and make Python run in a container
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I "$GITHUB_ACTION_PATH/.github/action/prepare.py"

    - id: cache
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.folder }}/wheel

    - name: Build the wheel
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.prepare.outputs.python }}
        FOLDER: ${{ steps.prepare.outputs.folder }}
      run: |
        "$PYTHON" -Im pip wheel --quiet --no-deps --wheel-dir "$FOLDER/wheel" "$GITHUB_ACTION_PATH"

    # actions/cache itself would save nothing in a job that fails on a finding.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.folder }}/wheel

    - name: Install adlc
      shell: bash
      env:
        PYTHON: ${{ steps.prepare.outputs.python }}
        FOLDER: ${{ steps.prepare.outputs.folder }}
      run: |
        if [ ! -e "$FOLDER/bin/adlc" ]; then
          "$PYTHON" -Im venv --without-pip "$FOLDER/env"
          "$PYTHON" -Im pip --python "$FOLDER/env/bin/python" install --quiet --no-compile "$FOLDER"/wheel/*.whl
          mkdir -p "$FOLDER/bin"
          ln -s "$FOLDER/env/bin/adlc" "$FOLDER/bin/adlc"
        fi
        echo "$FOLDER/bin" >>"$GITHUB_PATH"

    - id: test
      name: Run adlc test
      if: inputs.install-only != 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.prepare.outputs.python }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SETTINGS: ${{ inputs.settings }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_REPORTS: ${{ inputs.reports }}
      run: exec "$PYTHON" -I "$GITHUB_ACTION_PATH/.github/action/run.py"
