name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check-all:
    name: ${{ matrix.system }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - system: Debian 12
            image: debian:12
          - system: Debian 13
            image: debian:13
          # Without a container, since Ubuntu's Chromium is a snap. The runner has Google Chrome.
          - system: Ubuntu 24.04
            image: ''
    # The tests trace and profile programs.
    container:
      image: ${{ matrix.image }}
      options: --init --cap-add=SYS_PTRACE --cap-add=PERFMON --security-opt seccomp=unconfined
    steps:
      - name: Install git, so that the checkout is a repository
        if: matrix.image != ''
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends git ca-certificates
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Let a user run perf
        if: matrix.image == ''
        run: sudo sysctl kernel.perf_event_paranoid=2
      - uses: actions/checkout@v4
      - run: .ci/run
      - name: Show the summary
        if: always()
        run: '[ ! -e build/report.md ] || cat build/report.md >> "$GITHUB_STEP_SUMMARY"'
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports for ${{ matrix.system }}
          path: |
            build/report.*
            build/logs/
