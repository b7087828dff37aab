# What users install and exchange: the package, the image, and the tools that read the exports.

TEST_PACKAGES += buildah podman runc mmdebstrap git groff-base zsh golang-go linux-perf
SUITES += test-package

.PHONY: test-package

# `make test-package IMAGE_PACKAGE=source` also compiles inside the image, which takes minutes.
IMAGE_PACKAGE ?= prebuilt
test-package: $(DEB)
	@IMAGE_PACKAGE=$(IMAGE_PACKAGE) $(NODE_TEST) tests/package/*.test.js

$(BUILD)/tests/fuzz/import_fuzz: private LDFLAGS += -Wl,--wrap=naming_poll,--wrap=naming_finish
