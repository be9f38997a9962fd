name: render-extract
description: Fail a build when structured data is lost, broken or moved into JavaScript
inputs:
  targets:
    description: URLs, saved pages or build folders, one a line
    default: ""
  options:
    description: More options for `render-extract check`, quoted as in a shell
    default: ""
  sarif-file:
    description: Where to write the SARIF report
    default: render-extract.sarif
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/render-extract"
        "$RUNNER_TEMP/render-extract/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - shell: bash
      env:
        TARGETS: ${{ inputs.targets }}
        OPTIONS: ${{ inputs.options }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: '"$RUNNER_TEMP/render-extract/bin/python" "$GITHUB_ACTION_PATH/scripts/action.py"'
