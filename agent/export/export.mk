$(BUILD)/agent/export/html.o: $(BUILD)/web/viewer.js $(BUILD)/web/viewer.css
