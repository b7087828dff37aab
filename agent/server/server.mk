# What the server embeds, and the libraries that it loads when it starts.

TEST_PACKAGES += nginx-light openssl prometheus golang-go zstd
BENCH_PACKAGES += wrk

# The name changes with each release, and so does the layout of the structs that we compile against.
LWS_SONAME = $(shell readelf -d $$($(CC) -print-file-name=libwebsockets.so) | sed -n 's/.*SONAME.*\[\(.*\)\]/\1/p')

$(BUILD)/agent/server/live/hub.o $(BUILD)/tidy/agent/server/live/hub.c.ok: private SOURCE_FLAGS += -DLWS_SONAME='"$(LWS_SONAME)"'
$(BUILD)/agent/server/api/assets.o: $(foreach name,index.html viewer.js viewer.css,$(BUILD)/web/$(name) $(BUILD)/web/$(name).gz)
$(BUILD)/agent/server/api/openapi.o: proto/openapi.json proto/views.schema.json proto/live.schema.json
$(BUILD)/tests/unit/server_test.o: proto/openapi.json
