# Each bpf/NAME.bpf.c becomes NAME.skel.h, a header that holds the compiled program.

BPF_ARCH = $(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),arm64,x86)
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -D__TARGET_ARCH_$(BPF_ARCH) -iquote agent \
	-idirafter /usr/include/$(shell gcc -dumpmachine)

$(GENERATED)/%.skel.h: agent/capture/bpf/%.bpf.c $(wildcard agent/capture/bpf/*.h)
	@echo "bpf $<"
	@mkdir -p $(@D)
	@clang $(BPF_FLAGS) -O2 -g -Wall -Werror -c $< -o $(@D)/$*.bpf.o
	@llvm-strip -g $(@D)/$*.bpf.o
	@$(BPFTOOL) gen skeleton $(@D)/$*.bpf.o name $*_bpf >$@

$(BUILD)/tidy/%.bpf.c.ok: TIDY_FLAGS = $(BPF_FLAGS)
