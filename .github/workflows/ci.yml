name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # `.ci/run` installs Debian's packages. This is also the oldest Rust that taclog supports.
    container: rust:1.95-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup component add clippy rustfmt
      - run: .ci/run
        env:
          # A checkout has neither a configuration for Slurm nor Soufflé's test suite.
          SLURM_TEMPLATE: ""
          SOUFFLE_SUITE: ""
