name: Real images

on:
  workflow_dispatch:
  push:
    branches: [main]
  # The images' tags float, so they can break us without a commit.
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  cases:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        version: ["25.3", "26.3"]
    env:
      CHGATE_SANDBOX: containers
      CHGATE_TEST_SANDBOX: containers
      CHGATE_TEST_VERSION: ${{ matrix.version }}
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          persist-credentials: false
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with:
          go-version-file: go.mod
      - name: The sandbox
        run: go test -timeout 20m -v -run TestRealImages ./sandbox
      - name: Test messages in every format, and what imitation says of this version
        run: go test -timeout 20m ./internal/rows/generate ./internal/sql/imitate
      - name: All cases
        # Each case holds two containers.
        run: go test -timeout 3h -parallel 2 -run OnRealParts ./lint

  parts:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        target: [test-imitation, test-engines, test-broker]
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          persist-credentials: false
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with:
          go-version-file: go.mod
      - run: sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends zookeeper
      - name: The newest embedded engine
        if: matrix.target == 'test-engines'
        env:
          CHGATE_TEST_ALL_ENGINES: "1"
        run: go test -v -run TestTheNewestEngine ./sandbox
      - env:
          TARGET: ${{ matrix.target }}
        run: make "$TARGET"
