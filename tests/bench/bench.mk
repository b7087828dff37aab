# `make bench` measures everything, as root on an otherwise idle machine; BENCH=NAME picks files.

BENCH_PACKAGES += linux-perf redis-server redis-tools sqlite3 python3
BENCH ?= *

.PHONY: bench
bench: all
	@agent/dist/install-packages $(TEST_PACKAGES) $(BENCH_PACKAGES)
	@$(SUBMAKE) -j$(JOBS) $(TEST_MODULES) $(BENCH_TOOLS)
	@HOTLINE=$(abspath $(BUILD)/hotline) node tests/bench/run.js $(wildcard $(BENCH:%=tests/bench/%.bench.js))
