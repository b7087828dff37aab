# Compiles the agent. A folder with rules of its own keeps them in a *.mk beside its sources.

BUILD_PACKAGES += gcc libc6-dev pkg-config clang llvm bpftool protobuf-c-compiler \
	libbpf-dev libcapstone-dev libcurl4-openssl-dev libdebuginfod-dev libdw-dev libelf-dev \
	libglib2.0-dev libiberty-dev libjansson-dev liblzma-dev libmicrohttpd-dev libpfm4-dev \
	libprotobuf-c-dev libwebsockets-dev libzstd-dev zlib1g-dev

PKG_CONFIG ?= pkg-config
LIBRARIES := glib-2.0 jansson libprotobuf-c libzstd zlib libelf libdw libbpf

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wno-missing-field-initializers -Wno-format-nonliteral
HARDENING := -fstack-protector-strong -fPIE
GENERATED := $(BUILD)/generated

# Evaluated on first use and then remembered: the *.mk files add to LIBRARIES after this is read.
library_flags = $(shell $(PKG_CONFIG) $(1) $(LIBRARIES))
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $(patsubst -I%,-isystem%,$(call library_flags,--cflags)))$(LIBRARY_CFLAGS)
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -iquote agent -isystem $(GENERATED) $(LIBRARY_CFLAGS) $(CPPFLAGS)
LINK_FLAGS = $(LDFLAGS) -pie -Wl,--as-needed,-z,relro,-z,now $(LDLIBS) $(call library_flags,--libs) -pthread -lm

# What is not part of the executable, such as BPF programs, is listed in SEPARATE_SOURCES.
SEPARATE_SOURCES = $(wildcard agent/*/bpf/*.bpf.c agent/dist/*.c)
AGENT_SOURCES := $(filter-out $(SEPARATE_SOURCES),$(wildcard agent/*/*.c agent/*/*/*.c))
SCHEMAS := $(patsubst proto/%.proto,%,$(wildcard proto/*.proto))
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/%.o) $(SCHEMAS:%=$(GENERATED)/%.pb-c.o)
GENERATED_HEADERS := $(SCHEMAS:%=$(GENERATED)/%.pb-c.h) \
	$(patsubst agent/capture/bpf/%.bpf.c,$(GENERATED)/%.skel.h,$(wildcard agent/capture/bpf/*.bpf.c))

$(BUILD)/hotline: $(AGENT_OBJECTS)
	@echo "link $@"
	@$(CC) $(CFLAGS) $^ -o $@.new $(LINK_FLAGS) && mv $@.new $@

# For tests and tools, which take only the objects that they need.
$(BUILD)/libhotline.a: $(filter-out %/cli/main.o,$(AGENT_OBJECTS))
	@rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/%.o: %.c | $(GENERATED_HEADERS)
	@echo "cc $<"
	@mkdir -p $(@D)
	@$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(HARDENING) $(CFLAGS) -Wa,-I$(BUILD) -MD -MP -c $< -o $@

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: proto/%.proto
	@mkdir -p $(@D)
	@protoc-c --proto_path=proto --c_out=$(GENERATED) $<

$(GENERATED)/%.pb-c.o: $(GENERATED)/%.pb-c.c
	@$(CC) $(SOURCE_FLAGS) $(HARDENING) $(CFLAGS) -c $< -o $@

$(BUILD)/sample/workload: agent/dist/workload.c
	@mkdir -p $(@D)
	@$(CC) -O2 -g -pthread $< -o $@ -lm

.SECONDARY: $(GENERATED_HEADERS) $(SCHEMAS:%=$(GENERATED)/%.pb-c.c)
-include $(AGENT_OBJECTS:.o=.d)
