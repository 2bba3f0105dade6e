name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # Some tests build the last release.
      - uses: actions/setup-go@v5
        with:
          go-version-file: bench/redsync/go.mod
          cache-dependency-path: bench/redsync/go.sum
      - name: Make room for the sanitizers' shadow memory
        run: sudo sysctl vm.mmap_rnd_bits=28
      - run: .ci/run
