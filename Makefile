export CGO_ENABLED := 0

.PHONY: build example test test-all test-imitation test-engines test-broker test-containers tooltest oracle lint bench

build:
	go build -o chgate ./cmd/chgate

# The example renames a consumer group, so chgate exits 1.
example: build
	./chgate check --base testdata/example/base --head testdata/example/head; test $$? -eq 1

test:
	go test -short -timeout 20m ./...

# Adds the rest of the cases, and the long tests of apply.
test-all:
	go test -timeout 1h ./...

# These four run every case on another version, or on real parts, which they install. SAMPLE=25 runs so many, spread over
# all groups, and ONLY=REGEXP those whose names match.
SAMPLE ?= 0
ONLY ?= .
ENGINES ?= 24.8 25.5 26.3
CASES = go test -count=1 -timeout 3h ./lint -run 'OnRealParts/./($(ONLY))' -sample $(SAMPLE)

test-imitation:
	CHGATE_TEST_VERSION=25.3 $(CASES)

test-engines:
	set -e; for version in $(ENGINES); do \
		CHGATE_TEST_CHDB=$$(.ci/part $$version); export CHGATE_TEST_CHDB CHGATE_TEST_VERSION=$$version; \
		go test -count=1 ./internal/sql/imitate; $(CASES); \
	done

test-broker:
	set -e; CHGATE_TEST_KAFKA=$$(.ci/part kafka); export CHGATE_TEST_KAFKA CHGATE_TEST_VERSION=26.3; \
	go test -count=1 ./internal/commands/kafka/console; $(CASES)

test-containers:
	SAMPLE=$(SAMPLE) ONLY='$(ONLY)' bash .ci/docker-test

# SKIP=REGEXP leaves tests out.
tooltest:
	go test -C tooltest -timeout 20m -skip '$(SKIP)' ./...

# `make test` runs a small sample of this. See docs/contributing.md.
CHANGES ?= 1000
SEED ?= 1

oracle:
	go test -count=1 -timeout 3h ./oracle -v -changes $(CHANGES) -slips 0 -seed $(SEED)
	oracle/blind

# golangci-lint finds cached results by a file's content, but they hold its path. Each checkout gets a cache of its own,
# since a result from one that is gone is reported with no regard to its nolint comment.
lint: export GOLANGCI_LINT_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/chgate-lint$(CURDIR)
lint:
	go vet ./...
	golangci-lint run
	cd tooltest && go vet ./... && golangci-lint run

bench: build
	go test ./bench -run '^$$' -bench . -benchtime 1x -timeout 30m
