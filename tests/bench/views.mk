BENCH_TOOLS += $(BUILD)/tests/bench/make_result

$(BUILD)/tests/bench/make_result: %: %.o $(BUILD)/tests/unit/synthetic.o $(BUILD)/libhotline.a
	@$(CC) $(CFLAGS) $^ -o $@ $(LINK_FLAGS)
