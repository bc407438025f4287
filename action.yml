name: chgate
description: Rehearse ClickHouse schema changes under traffic, and report what they lose on the pull request.
branding:
  icon: database
  color: yellow

inputs:
  paths:
    description: "The schema's files, folders and globs, one a line. Default: schema in chgate.yml, and then every .sql file."
  base:
    description: "Git ref or directory of the deployed schema. Default: the event's true base."
  head:
    description: "Git ref or directory of the changed schema; needs base too. Default: the checkout."
  config:
    description: "The configuration file, relative to each side's root. Default: chgate.yml."
  working-directory:
    description: The folder to run in, for a checkout with a path.
    default: .
  clickhouse:
    description: "Versions to rehearse on, comma-separated. Default: from chgate.yml, or 25.3,26.3."
  fail-on:
    description: "error, warning or never. Default: from chgate.yml, or error."
  sandbox:
    description: "auto, containers or embedded. Default: auto, which takes containers when Docker answers."
  clickhouse-image:
    description: ClickHouse image without a tag, for a private mirror.
  redpanda-image:
    description: Redpanda image with its tag, for a private mirror.
  live-brokers:
    description: Production's Kafka brokers, comma-separated, to quote real offsets in findings. Only metadata and offsets are read.
  comment:
    description: "true, false or auto. Default: auto, which comments on the pull request, except under act."
  comment-key:
    description: A name that keeps this check's comment apart from others with the same paths and configuration.
  token:
    description: "The token for the comment. It needs pull-requests: write."
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail, or error when chgate could not check.
    value: ${{ steps.check.outputs.verdict }}
  errors:
    description: The number of errors that are not accepted.
    value: ${{ steps.check.outputs.errors }}
  warnings:
    description: The number of warnings that are not accepted.
    value: ${{ steps.check.outputs.warnings }}
  notices:
    description: The number of notices that are not accepted.
    value: ${{ steps.check.outputs.notices }}
  json-report:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.json-report }}
  sarif-report:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif-report }}

# Inputs reach the scripts only through env, so no value is ever read as shell.
# Other actions are pinned by commit: a repository that requires this checks these steps too, even skipped ones.
runs:
  using: composite
  steps:
    - name: Look for chgate and Go
      id: find
      shell: bash
      run: |
        unset GITHUB_TOKEN INPUT_TOKEN # act sets them for every step
        cd "$GITHUB_ACTION_PATH"
        # A ref can move, so the cache goes by the source. tail prints each file under its name.
        source=$(find . \( -name .git -o -name testdata \) -prune -o -type f -print0 |
          LC_ALL=C sort -z | xargs -0 tail -n +1 | git hash-object --stdin)
        binary="$RUNNER_TOOL_CACHE/chgate/$source/chgate"
        {
          echo "key=chgate-$RUNNER_OS-$RUNNER_ARCH-$source"
          echo "binary=$binary"
          echo "version=source-${source:0:12}"
          echo "go-version=~$(sed -n 's/^go //p' go.mod)"
          if [ -x "$binary" ]; then echo "built=true"; fi
          if GOTOOLCHAIN=local GOWORK=off GOFLAGS=-mod=readonly go list -m >/dev/null 2>&1; then echo "has-go=true"; fi
        } >>"$GITHUB_OUTPUT"

    # Before any other action runs, which would change github.action_ref.
    - name: Download the release
      id: release
      if: steps.find.outputs.built != 'true'
      shell: bash
      env:
        BINARY: ${{ steps.find.outputs.binary }}
        RELEASE_REPOSITORY: ${{ github.action_repository }}
        RELEASE_TAG: ${{ github.action_ref }}
      run: |
        unset GITHUB_TOKEN INPUT_TOKEN
        [[ $RELEASE_TAG =~ ^v[0-9]+\.[0-9]+\.[0-9]+[-.+0-9A-Za-z]*$ ]] || exit 0
        case $(uname -m) in x86_64) arch=amd64 ;; aarch64 | arm64) arch=arm64 ;; *) exit 0 ;; esac
        archive=chgate_${RELEASE_TAG}_$(uname -s | tr '[:upper:]' '[:lower:]')_$arch.tar.gz
        mkdir -p "$(dirname "$BINARY")"
        work=$(mktemp -d "$BINARY.XXXXXX")
        trap 'rm -rf "$work"' EXIT
        for file in checksums.txt "$archive"; do
          if ! curl --fail --silent --show-error --location --retry 3 --max-time 120 --output "$work/$file" \
            "$GITHUB_SERVER_URL/$RELEASE_REPOSITORY/releases/download/$RELEASE_TAG/$file"; then
            echo "Could not get $file of the release $RELEASE_TAG, so chgate is built from its source."
            exit 0
          fi
        done
        sum=$(cd "$work" && if command -v sha256sum >/dev/null; then sha256sum "$archive"; else shasum -a 256 "$archive"; fi)
        if ! grep -qxF "$sum" "$work/checksums.txt"; then
          echo "::error::$archive does not match the digest in the release's checksums.txt, so it is not run."
          exit 3
        fi
        tar -xzf "$work/$archive" -C "$work" chgate
        mv "$work/chgate" "$BINARY"
        echo "built=true" >>"$GITHUB_OUTPUT"

    - name: Restore chgate
      id: restore
      if: steps.release.outcome == 'success' && steps.release.outputs.built != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.find.outputs.key }}
        path: ${{ steps.find.outputs.binary }}

    - name: Set up Go
      if: steps.restore.outcome != 'skipped' && steps.restore.outputs.cache-hit != 'true' && steps.find.outputs.has-go != 'true'
      uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
      with:
        go-version: ${{ steps.find.outputs.go-version }}
        cache: false

    - name: Build chgate
      id: build
      if: steps.restore.outcome != 'skipped' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        BINARY: ${{ steps.find.outputs.binary }}
        VERSION: ${{ steps.find.outputs.version }}
      run: |
        unset GITHUB_TOKEN INPUT_TOKEN GOOS GOARCH
        cd "$GITHUB_ACTION_PATH"
        CGO_ENABLED="${CGO_ENABLED:-0}" GOWORK=off GOFLAGS=-mod=readonly go build -buildvcs=false -trimpath \
          -ldflags="-s -X chgate/internal/check/version.release=$VERSION" -o "$BINARY.$$" ./cmd/chgate
        mv "$BINARY.$$" "$BINARY" # runners on one machine may share this folder

    # Saved now, since a job that fails on a finding saves nothing at its end.
    - name: Save chgate
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.find.outputs.key }}
        path: ${{ steps.find.outputs.binary }}

    - name: Check the schema
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BINARY: ${{ steps.find.outputs.binary }}
        GITHUB_TOKEN: ${{ inputs.token }}
        SCHEMA_PATHS: ${{ inputs.paths }}
        CHGATE_BASE: ${{ inputs.base || env.CHGATE_BASE }}
        CHGATE_HEAD: ${{ inputs.head || env.CHGATE_HEAD }}
        CHGATE_CONFIG: ${{ inputs.config || env.CHGATE_CONFIG }}
        CHGATE_CLICKHOUSE: ${{ inputs.clickhouse || env.CHGATE_CLICKHOUSE }}
        CHGATE_FAIL_ON: ${{ inputs.fail-on || env.CHGATE_FAIL_ON }}
        CHGATE_SANDBOX: ${{ inputs.sandbox || env.CHGATE_SANDBOX }}
        CHGATE_CLICKHOUSE_IMAGE: ${{ inputs.clickhouse-image || env.CHGATE_CLICKHOUSE_IMAGE }}
        CHGATE_REDPANDA_IMAGE: ${{ inputs.redpanda-image || env.CHGATE_REDPANDA_IMAGE }}
        CHGATE_LIVE_BROKERS: ${{ inputs.live-brokers || env.CHGATE_LIVE_BROKERS }}
        CHGATE_COMMENT: ${{ inputs.comment || env.CHGATE_COMMENT }}
        CHGATE_COMMENT_KEY: ${{ inputs.comment-key || env.CHGATE_COMMENT_KEY }}
      run: |
        set --
        while IFS=$' \t\r' read -r path; do
          if [ -n "$path" ]; then set -- "$@" "$path"; fi
        done <<<"$SCHEMA_PATHS"
        exec "$BINARY" action -- "$@"
