export CGO_ENABLED := 0

LINT_VERSION := v2.15.0
LINT := .cache/golangci-lint-$(LINT_VERSION)
# Debian's package would start a server, and is too old to be a fair peer.
NATS_VERSION := v2.15.3
NATS := .cache/nats-$(NATS_VERSION)/nats-server
export PATH := $(CURDIR)/$(dir $(NATS)):$(PATH)
# Property tests draw the same cases on every run; `make test SEED=7` draws others.
SEED := 1

# `make image KERNELS=dist/kernels` takes the pair from `make kernels` in place of Debian's.
KERNELS :=

.PHONY: build run test lint bench deb image kernels vm compare-kernels boot-test clean

build:
	go build -buildvcs=auto -trimpath -o bin/ ./services/cmd/sqlbus ./bench/cmd/rt-bench

run: build
	@.ci/install database
	go build -o .cache/examples/ ./services/examples/...
	@services/examples/tour.sh bin/sqlbus .cache/examples

# One package at a time: the tests of one would starve those of another under SCHED_FIFO.
test: $(NATS)
	@.ci/install database peers browser deb disk test
	RAPID_SEED=$(SEED) RAPID_NOFAILFILE=1 go test -count=1 -p 1 ./...

lint: $(LINT)
	go vet -tags boot ./...
	$(LINT) run ./...

# The figures of docs/performance.md. It needs root, for network namespaces, and an idle machine.
bench: build $(NATS)
	@.ci/install database peers
	bench/figures.sh bin/rt-bench dist/bench

deb: build
	@.ci/install deb
	images/deb/build dist

image: deb
	@.ci/install image disk
	images/build/image dist $(KERNELS)

kernels:
	@.ci/install kernels
	kernel-configs/build dist/kernels

vm: | dist/sqlbusrt.img
	@.ci/install qemu
	go run ./images/cmd/vm -image dist/sqlbusrt.img -folder .cache/vm

# `make compare-kernels COMPARE=rt,stock,full SUITES=all DURATION=5s` measures more, and each for less of the guest's time.
compare-kernels: COMPARE := rt,stock
compare-kernels: SUITES := wakeup,ingest
compare-kernels: LOAD := all
compare-kernels: DURATION := 30s
compare-kernels: image
	@.ci/install qemu
	go run ./images/cmd/compare-kernels -kernels '$(COMPARE)' -suites '$(SUITES)' -load '$(LOAD)' -duration '$(DURATION)'

dist/sqlbusrt.img:
	$(MAKE) image

# It needs root, for a network namespace.
boot-test: image
	@.ci/install qemu boot-test
	KERNELS=$(KERNELS) go test -tags boot -count=1 -timeout 60m -v ./images/boottest

clean:
	rm -rf bin dist .cache

$(LINT):
	GOBIN=$(CURDIR)/.cache go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv .cache/golangci-lint $@

$(NATS):
	GOBIN=$(CURDIR)/$(dir $@) go install github.com/nats-io/nats-server/v2@$(NATS_VERSION)
