name: render-extract
description: Fail a build when structured data is lost, broken or moved into JavaScript
inputs:
  targets:
    description: URLs, saved pages or build folders, one a line. With none, the settings file says what to check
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
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # The job's later steps keep the Python that they had.
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        TARGETS: ${{ inputs.targets }}
        OPTIONS: ${{ inputs.options }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        environment="$RUNNER_TEMP/render-extract"
        programs="$environment/bin"
        if [ "$RUNNER_OS" = Windows ]; then
          programs="$environment/Scripts"
        fi
        if [ "$RUNNER_OS" = Linux ]; then
          # In a container or on a self-hosted runner, this Python does not find its own library.
          library="$(dirname "$PYTHON")/../lib"
          export LD_LIBRARY_PATH="$library${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        if [ ! -d "$programs" ]; then
          "$PYTHON" -m venv "$environment"
          "$programs/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
        fi
        "$programs/python" "$GITHUB_ACTION_PATH/scripts/action.py"
