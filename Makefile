# The entry points. Each installs the Debian packages that it lacks, then runs make again, because
# the rules in the *.mk files need those packages before they can be read.
#
#   make        build build/hotline
#   make run    build, record a sample workload and serve it
#   make test   run every check and test
#   make bench  measure beside perf

BUILD ?= build
JOBS ?= $(shell nproc)
SUBMAKE = $(MAKE) --no-print-directory

# A Node that came from elsewhere brings its own npm, which conflicts with Debian's.
BUILD_PACKAGES := $(if $(shell command -v npm),,nodejs npm ca-certificates)
TEST_PACKAGES :=
BENCH_PACKAGES :=
# Targets that `make lint` and `make test` run; the *.mk files add to them.
LINTERS :=
SUITES :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

include agent/build.mk
include $(wildcard agent/*/*.mk web/*.mk) tests/tests.mk $(wildcard tests/*/*.mk)

.PHONY: all run test lint clean

all:
	@agent/dist/install-packages $(BUILD_PACKAGES)
	@$(SUBMAKE) -j$(JOBS) $(BUILD)/hotline

run: all
	@agent/dist/install-packages libc6-dbg
	@$(SUBMAKE) $(BUILD)/sample/workload
	cd $(BUILD)/sample && ../hotline record -- ./workload && exec ../hotline serve $(SERVE_OPTIONS)

test: all
	@agent/dist/install-packages $(TEST_PACKAGES)
	@$(SUBMAKE) lint
	@for suite in $(SUITES); do $(SUBMAKE) -j$(JOBS) $$suite || exit; done

lint:
	@$(SUBMAKE) -j$(JOBS) $(LINTERS)

clean:
	rm -rf $(BUILD) web/node_modules tests/node_modules
