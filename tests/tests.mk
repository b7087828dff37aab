# Linters, unit tests and end-to-end tests. Other suites keep their rules in their own folders.

TEST_PACKAGES += clang-format clang-tidy libclang-rt-dev libcmocka-dev g++ libc6-dbg sqlite3 curl util-linux
LINTERS += lint-format lint-tidy lint-tests
SUITES += test-unit test-e2e

C_FILES := $(shell find agent tests -name node_modules -prune -o -name '*.[ch]' -print -o -name '*.cc' -print)
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
TEST_MODULES := tests/node_modules/.package-lock.json
NODE_TEST = HOTLINE=$(abspath $(BUILD)/hotline) node --test --test-concurrency=1 --test-reporter=spec

.PHONY: format lint-format lint-tidy lint-tests test-unit run-unit-tests test-e2e

format:
	clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_STAMPS)

TIDY_FLAGS = $(SOURCE_FLAGS) -iquote tests
$(BUILD)/tidy/%.ok: % .clang-tidy | $(GENERATED_HEADERS)
	@echo "tidy $<"
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-tests: $(TEST_MODULES)
	@cd tests && node_modules/.bin/eslint --max-warnings 0 .

$(TEST_MODULES): tests/package-lock.json
	cd tests && npm ci --no-audit --no-fund

# tests/unit/NAME_test.c is a program; every other file there is linked into each of them.
# `make test-unit UNIT=NAME` runs one.
UNIT ?= *
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/$(UNIT)_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
# The fuzzers share this build, so that the agent is compiled for the sanitizers only once.
# This clang does not count a scope guard as a use of its variable.
SANITIZED_BUILD = BUILD=$(BUILD)/sanitized CC=clang CFLAGS='-O1 -gline-tables-only -Wno-unused-variable \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-omit-frame-pointer'

# These sanitizers cannot place their memory under the wider randomisation of newer kernels.
FIXED_ADDRESSES := setarch -R

test-unit: $(BUILD)/hotline
	+@$(SUBMAKE) $(SANITIZED_BUILD) HOTLINE=$(abspath $<) run-unit-tests

run-unit-tests: $(UNIT_TESTS)
	@for test in $^; do G_SLICE=always-malloc $(FIXED_ADDRESSES) $$test || exit; done

$(BUILD)/tests/unit/libsupport.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D) && rm -f $@ && $(AR) qcsT $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/libsupport.a $(BUILD)/libhotline.a
	@$(CC) $(CFLAGS) $^ -o $@ $(LINK_FLAGS) -lcmocka

-include $(UNIT_TESTS:=.d) $(UNIT_SUPPORT:.o=.d)

# `make test-e2e E2E=NAME` runs one.
E2E ?= *
test-e2e: $(BUILD)/hotline $(TEST_MODULES)
	@$(NODE_TEST) tests/e2e/$(E2E).test.js
