# Each NAME_fuzz.c is a libFuzzer target, with seeds in seeds/NAME/. `make test` gives each a quick
# run from a fixed seed; `make test-fuzz FUZZ=NAME FUZZ_LIMIT=-max_total_time=600` a longer one.
# What a run finds is kept below the build folder, and so are the inputs that crash.

SUITES += test-fuzz
FUZZ ?= *
FUZZ_LIMIT ?= -runs=20000 -max_total_time=4
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/$(FUZZ)_fuzz.c))
FUZZ_RUNS := $(FUZZERS:%=%.run)

.PHONY: test-fuzz run-fuzzers $(FUZZ_RUNS)

test-fuzz:
	+@$(SUBMAKE) $(SANITIZED_BUILD) run-fuzzers

run-fuzzers: $(FUZZ_RUNS)

$(FUZZERS): %: %.o $(BUILD)/tests/unit/libsupport.a $(BUILD)/libhotline.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $^ -o $@ $(LINK_FLAGS) -lcmocka

$(FUZZ_RUNS): $(BUILD)/tests/fuzz/%_fuzz.run: $(BUILD)/tests/fuzz/%_fuzz
	@mkdir -p $<.corpus
	@G_SLICE=always-malloc $(FIXED_ADDRESSES) $< -seed=1 -timeout=20 $(FUZZ_LIMIT) -artifact_prefix=$<. $<.corpus \
		$(wildcard tests/fuzz/seeds/$*) >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $<.log)"

-include $(FUZZERS:=.d)
