name: Tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      # The files in tests/stored are compared byte for byte, so Windows must not change their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Run the README's test command
        run: |
          test_command=$(grep -m 1 'python -m pytest' README.md)
          if [ "$RUNNER_OS" = Windows ]; then
            test_command=$(sed 's#\.venv/bin#.venv/Scripts#g; s#python3 #python #' <<< "$test_command")
          fi
          bash -c "$test_command"
