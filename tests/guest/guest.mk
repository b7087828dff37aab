# Tests in QEMU guests, for what the machine at hand may lack: hardware counters, aarch64, and
# Debian's own kernel. `make test-guest GUEST=NAME` runs one.

TEST_PACKAGES += qemu-system-arm qemu-system-x86 gcc-aarch64-linux-gnu cpio
SUITES += test-guest

GUESTS := $(abspath $(BUILD))/guest
ARM_ROOT := $(GUESTS)/arm64/root
GUEST ?= *

.PHONY: test-guest cross-build

$(GUESTS)/amd64/vmlinuz: tests/guest/fetch
	@tests/guest/fetch amd64 $(@D) busybox-static

# Named after the list of packages, so that a change to the list fetches them again.
ARM_PACKAGES := $(sort $(filter lib%-dev zlib%-dev,$(BUILD_PACKAGES)))
ARM_FETCHED := $(GUESTS)/arm64/fetched-$(firstword $(shell echo $(ARM_PACKAGES) | cksum))
$(ARM_FETCHED): tests/guest/fetch
	@tests/guest/fetch arm64 $(@D) busybox-static $(ARM_PACKAGES)
	@touch $@

ARM_LIBRARIES := $(ARM_ROOT)/usr/lib/aarch64-linux-gnu
cross-build: $(ARM_FETCHED) $(BUILD)/hotline
	+@PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) \
	PKG_CONFIG_LIBDIR=$(ARM_LIBRARIES)/pkgconfig:$(ARM_ROOT)/usr/share/pkgconfig \
	$(SUBMAKE) BUILD=$(GUESTS)/cross CC='aarch64-linux-gnu-gcc --sysroot=$(ARM_ROOT)' CFLAGS=-O0 \
		LDFLAGS=-Wl,-rpath-link=$(ARM_LIBRARIES):$(ARM_ROOT)/lib/aarch64-linux-gnu \
		$(GUESTS)/cross/hotline

test-guest: cross-build $(GUESTS)/amd64/vmlinuz $(TEST_MODULES)
	@GUESTS=$(GUESTS) $(subst concurrency=1,concurrency=2,$(NODE_TEST)) tests/guest/$(GUEST).test.js
