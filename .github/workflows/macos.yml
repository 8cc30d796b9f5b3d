# Builds and runs the macOS port on real Macs. docs/macos.md says why it is started by hand.
name: macOS
on: workflow_dispatch
permissions:
  contents: read

jobs:
  record:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
        node: [20, 22, 24]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: brew install cmake glib inih jansson libuv pkgconf zydis
      - run: cmake -S . -B build/macos && cmake --build build/macos --parallel
      - run: build/macos/bin/uvscope doctor
      - run: node tests/ports/on-a-mac.test.js build/macos/bin/uvscope
