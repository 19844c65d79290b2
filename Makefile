# `make run` and `make test` install what they lack, and say so first.
GO ?= go
ARGS ?=

.PHONY: run build test test-slow lint bench dist

run: build
	@scripts/install.sh run
	bin/splab compare $(ARGS)

build:
	CGO_ENABLED=0 $(GO) build -o bin/splab ./cmd/splab

test:
	@scripts/install.sh test
	SPLAB_TEST_SUDO=yes $(GO) test ./...

# Every supported version, containers, a source build and the lessons. The container tests
# are long and mostly use one core, so they go first, beside the others.
test-slow:
	@scripts/install.sh slow
	$(GO) test -tags slow -run '^TestSlow' -timeout 60m ./lab/internal/server/host/container ./...
	GO=$(GO) scripts/test-on-19.sh

lint:
	@scripts/install.sh lint
	GO=$(GO) scripts/lint.sh

# The figures of docs/accuracy.md. Run nothing else meanwhile.
bench:
	@scripts/install.sh bench
	$(GO) test -tags slow -p 1 -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 4h ./...

# An archive for each system in dist/, with the licences and shell completions.
dist:
	GO=$(GO) scripts/dist.sh
