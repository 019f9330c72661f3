# A tag such as v0.1.0 publishes. A run started by hand builds and tests, and publishes nothing.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --strip --out wheels
      - name: Test the wheel
        run: |
          wheel=$(echo wheels/*.whl)
          python -m pip install "${wheel}[prove]"
          python -m unittest discover --start-directory python/tests --pattern test_wheel.py
      - name: Check that the tag names this version
        if: github.event_name == 'push'
        run: test "$(precedent --version)" = "precedent ${GITHUB_REF_NAME#v}"
      - name: Pack the binary that was tested
        run: |
          name=precedent-$TARGET
          mkdir binaries "$name"
          cp LICENSE "$name"
          if [[ $RUNNER_OS == Windows ]]; then
            cp "$(command -v precedent.exe)" "$name"
            python -m zipfile --create "binaries/$name.zip" "$name"
          else
            cp "$(command -v precedent)" "$name"
            tar -czf "binaries/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            wheels
            binaries

  action:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: x86_64-unknown-linux-gnu
      - id: wheel
        run: echo "path=$(echo wheels/*.whl)" >> "$GITHUB_OUTPUT"
      - uses: ./
        with:
          path: examples/docshare
          wheel: ${{ steps.wheel.outputs.path }}

  github:
    if: github.event_name == 'push'
    needs: action
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir assets && cp wheels/* binaries/* assets && cd assets
          sha256sum precedent* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*

  pypi:
    if: github.event_name == 'push'
    needs: action
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
