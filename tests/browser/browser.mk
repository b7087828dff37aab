# Journeys through the viewer in Chromium, against a real agent. `make test-browser JOURNEYS=NAME` runs one file.

TEST_PACKAGES += chromium-headless-shell
SUITES += test-browser
JOURNEYS ?= *

.PHONY: test-browser
test-browser: $(BUILD)/hotline $(TEST_MODULES)
	@$(NODE_TEST) tests/browser/$(JOURNEYS).test.js
