name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check-all:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    # Debian 12 has the library versions that the expectations cover. The tests trace and profile programs.
    container:
      image: debian:12
      options: --init --cap-add=SYS_PTRACE --cap-add=PERFMON --security-opt seccomp=unconfined
    steps:
      - name: Install git, so that the checkout is a repository
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends git ca-certificates
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - run: .ci/run
      - name: Show the summary
        if: always()
        run: '[ ! -e build/report.md ] || cat build/report.md >> "$GITHUB_STEP_SUMMARY"'
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports
          path: |
            build/report.*
            build/logs/
