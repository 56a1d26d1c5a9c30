name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # pip would fetch torch with gigabytes of CUDA, and keeps this build once it is there.
      - name: Install torch for the CPU
        run: |
          python -m pip install --quiet uv
          python -m venv .venv
          uv pip install --python .venv --torch-backend cpu -c constraints.txt torch
      - name: Install GRhino and Chromium, and make test
        run: .ci/run

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build the wheel, and put beside it what its test needs
        run: |
          python -m pip install --quiet -c constraints.txt build
          python -m build --wheel
          cp constraints.txt tests/front_door/test_any_system.py dist/
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/

  # No checkout: the wheel alone must do, and Windows may have no symbolic links.
  other-systems:
    needs: wheel
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: wheel
      - name: Install the wheel
        run: python -m pip install --quiet -c constraints.txt ./*.whl pytest
      - name: Play, rate, record and resume
        run: python -m pytest test_any_system.py
