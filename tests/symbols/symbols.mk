SYMBOL_LOOKUP := $(BUILD)/tests/symbols/lookup

$(SYMBOL_LOOKUP): %: %.o $(BUILD)/libhotline.a
	@$(CC) $(CFLAGS) $^ -o $@ $(LINK_FLAGS)

test-e2e: $(SYMBOL_LOOKUP)

-include $(SYMBOL_LOOKUP).d
