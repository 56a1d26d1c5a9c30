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
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # pip would fetch torch with gigabytes of CUDA, and keeps this build once it is there.
      - name: Install torch for the CPU
        run: |
          python -m pip install --quiet uv
          python -m venv .venv
          uv pip install --python .venv --torch-backend cpu -c constraints.txt torch
      - name: Install GRhino and Chromium, and make test
        run: .ci/run
