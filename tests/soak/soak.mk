# The agent under a mix of recordings, kills, uploads and dying clients: once as it ships, to look
# for growth, and once under ThreadSanitizer. SOAK_SECONDS=600 makes a real soak of it.

SUITES += test-soak test-races
SOAK_SECONDS ?= 10
RACE_BUILD := $(BUILD)/races
comma := ,
GLIB_SYNC := $(shell grep -E '^(ACQUIRES|RELEASES|WAITS)' tests/soak/glib_sync.c | grep -oE 'g_[a-z_]+')

.PHONY: test-soak test-races

test-soak: $(BUILD)/hotline $(TEST_MODULES)
	@SOAK_SECONDS=$(SOAK_SECONDS) $(NODE_TEST) tests/soak/soak.test.js

test-races: $(TEST_MODULES)
	+@$(SUBMAKE) BUILD=$(RACE_BUILD) CFLAGS='-O1 -g1 -fsanitize=thread' $(RACE_BUILD)/hotline-races
	@SOAK_SECONDS=$(SOAK_SECONDS) HOTLINE=$(abspath $(RACE_BUILD)/hotline-races) UNDER_TSAN=1 \
		$(FIXED_ADDRESSES) node --test --test-reporter=spec tests/soak/soak.test.js

$(BUILD)/hotline-races: $(AGENT_OBJECTS) $(BUILD)/tests/soak/glib_sync.o
	@$(CC) $(CFLAGS) $^ -o $@ $(GLIB_SYNC:%=-Wl$(comma)--wrap=%) $(LINK_FLAGS)
