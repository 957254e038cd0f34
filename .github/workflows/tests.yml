# Runs the tests, the tests under Wine and the linters. No runner has a GPU, so the GPU backend runs
# on the stand-ins.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      # Without a toolkit the GPU backend would not be built, and its tests would be skipped.
      TRAINMARK_CUDA: '13'
    steps:
      - uses: actions/checkout@v4
      - name: Install what the Windows tests need
        run: |
          sudo apt-get update
          sudo apt-get install --no-install-recommends wine wine64
      - run: .ci/run
