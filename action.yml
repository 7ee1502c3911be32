name: unwindiff
description: Test a stack unwinder at every instruction, and fail on what a change breaks

inputs:
  build:
    description: A shell command that builds the adapter, at the top of your checkout. It may call unwindiff.
    required: true
  adapter:
    description: The adapter, or folder of adapters, that the command makes, from the top of your checkout.
    required: true
  base:
    description: The commit to compare with. Without one, the adapter is checked by itself.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  expect:
    description: An expectations file. With one, the adapter is checked against it, and not against the base.
    default: ""
  arch:
    description: Architectures to insist on, with commas. By default, all that the adapter does not decline.
    default: ""
  artifact:
    description: The name under which the reports are uploaded.
    default: unwindiff-report

runs:
  using: composite
  steps:
    - name: Build unwindiff
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action" set-up'
      env:
        UNWINDIFF_ARCH: ${{ inputs.arch }}
    - name: Build and judge the unwinder
      shell: bash
      run: '"$GITHUB_ACTION_PATH/ci/action" judge'
      env:
        UNWINDIFF_BUILD_COMMAND: ${{ inputs.build }}
        UNWINDIFF_ADAPTER: ${{ inputs.adapter }}
        UNWINDIFF_BASE: ${{ inputs.base }}
        UNWINDIFF_EXPECT: ${{ inputs.expect }}
        UNWINDIFF_ARCH: ${{ inputs.arch }}
    - name: Upload the reports
      if: always()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/unwindiff-report/
        if-no-files-found: ignore
