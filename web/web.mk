# Bundles the viewer for the agent to embed, and checks it.

LINTERS += lint-web
SUITES += test-web

WEB_MODULES := web/node_modules/.package-lock.json
WEB_SOURCES := $(shell find web/src -type f)
WEB_FILES := $(addprefix $(BUILD)/web/,index.html viewer.js viewer.css)
ESBUILD := web/node_modules/.bin/esbuild --bundle --log-level=warning

.PHONY: web lint-web test-web format-web

web: $(WEB_FILES) $(WEB_FILES:=.gz)

$(WEB_MODULES): web/package-lock.json
	cd web && npm ci --no-audit --no-fund --ignore-scripts

$(BUILD)/web/viewer.js: $(WEB_SOURCES) $(WEB_MODULES)
	@echo "bundle $@"
	@$(ESBUILD) --minify --target=es2022 web/src/main.tsx --outfile=$@

$(BUILD)/web/viewer.css: $(filter %.css,$(WEB_SOURCES)) $(WEB_MODULES)
	@$(ESBUILD) --minify web/src/style/viewer.css --outfile=$@

$(BUILD)/web/index.html: web/src/index.html
	@install -D -m 644 $< $@

$(WEB_FILES:=.gz): %.gz: %
	@gzip -9 -n <$< >$@

format-web: $(WEB_MODULES)
	@cd web && node_modules/.bin/prettier --log-level warn --write src test

lint-web: $(WEB_MODULES)
	@cd web && node_modules/.bin/prettier --log-level warn --check src test
	@cd web && node_modules/.bin/tsc
	@cd web && node_modules/.bin/eslint --max-warnings 0 .

test-web: $(WEB_MODULES)
	@rm -rf $(BUILD)/web-test
	@$(ESBUILD) --platform=node web/test/*.test.ts --outdir=$(BUILD)/web-test --out-extension:.js=.cjs
	@node --test --test-reporter=spec $(BUILD)/web-test/*.cjs
