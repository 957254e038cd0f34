# Builds the archives and wheels for Linux, Windows and Arm64, each with both backends, and tries
# each on a machine that has no checkout.
name: archives

on:
  push:
    branches: [main]
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    env:
      TRAINMARK_CUDA: '12'
      TRAINMARK_CMAKE_OPTIONS: -DTRAINMARK_TESTS=OFF
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates curl git
      - uses: actions/checkout@v4
      - name: Test the Windows build that is packed below
        run: tools/test-wine
      - name: Build
        run: for system in linux windows arm64; do tools/package "$system"; done
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
          if-no-files-found: error

  try-linux:
    needs: build
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, processor: x86_64, image: 'rockylinux:8'}
          - {runner: ubuntu-24.04-arm, processor: aarch64, image: 'ubuntu:22.04'}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Run it on the oldest distribution that it is for
        run: |
          tar -xzf trainmark-*-linux-${{ matrix.processor }}.tar.gz --strip-components 1
          for command in doctor verify; do
            docker run --rm --volume "$PWD:/trainmark:ro" ${{ matrix.image }} /trainmark/bin/trainmark "$command"
          done

  try-windows:
    needs: build
    runs-on: windows-2022
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Install the wheel, and run it
        run: |
          python -m pip install (Get-Item trainmark-*-win_amd64.whl)
          foreach ($command in 'doctor', 'verify') {
            trainmark $command
            if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }
          }
