name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths:
      - .github/workflows/wheels.yml
      - Cargo.*
      - pyproject.toml
      - rust/**
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04, command: build, args: --release --locked }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm, command: build, args: --release --locked }
          - { name: macos-x86_64, runner: macos-15-intel, command: build, args: --release --locked }
          - { name: macos-arm64, runner: macos-15, command: build, args: --release --locked }
          - { name: sdist, runner: ubuntu-24.04, command: sdist, args: "" }
    name: Build ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: ${{ matrix.command }}
          args: ${{ matrix.args }} --out dist
          manylinux: ${{ matrix.command == 'build' && 'auto' || '' }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: dist
          if-no-files-found: error

  # With no checkout, so that only what users install can be imported.
  smoke:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        # One abi3 wheel serves the oldest Python and the newest.
        python: ["3.11", "3.x"]
        built:
          - { name: linux-x86_64, runner: ubuntu-24.04 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm }
          - { name: macos-x86_64, runner: macos-15-intel }
          - { name: macos-arm64, runner: macos-15 }
          - { name: sdist, runner: ubuntu-24.04 }
    name: Try ${{ matrix.built.name }} on Python ${{ matrix.python }}
    runs-on: ${{ matrix.built.runner }}
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v7
        with:
          name: ${{ matrix.built.name }}
          path: dist
      - run: python -m pip install dist/* pytest
      - run: adlc demo
      - name: Use the pytest plugin through its entry point
        run: |
          cat > test_smoke.py <<'END'
          import adlc

          def test_smoke(adlc_workspace):
              with adlc.expect(adlc.Creates(["new.txt"]), adlc_workspace):
                  (adlc_workspace / "new.txt").touch()
          END
          pytest -W error test_smoke.py
