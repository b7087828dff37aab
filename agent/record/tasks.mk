# The ITT collector library, which the executable carries and hands to a launched program.

$(BUILD)/itt-collector.so: agent/record/tasks/library/itt.c agent/record/tasks/library/itt_channel.h
	@echo "cc $<"
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -iquote agent $(CPPFLAGS) $(WARNINGS) -O2 -fPIC -shared -s -pthread \
		-Wl,-z,nodelete $< -o $@

$(BUILD)/agent/record/tasks/channel.o: $(BUILD)/itt-collector.so
