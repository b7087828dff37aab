# make install, make uninstall, make deb, and the pages that are printed from the option tables.

PREFIX ?= /usr/local
DEB_PACKAGES := dpkg-dev binutils
TEST_PACKAGES += $(DEB_PACKAGES)

VERSION := $(shell sed -n 's/.*HOTLINE_VERSION "\(.*\)"/\1/p' agent/base/version.h)
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
# Debian's zsh looks in vendor-completions below /usr, and in site-functions below /usr/local.
ZSH_FOLDER ?= site-functions
MANUAL = share/man/man1/hotline.1
BASH_COMPLETION = share/bash-completion/completions/hotline
ZSH_COMPLETION = share/zsh/$(ZSH_FOLDER)/_hotline
DEB := $(BUILD)/hotline.deb
DEB_ROOT := $(BUILD)/deb/debian/hotline

.PHONY: install install-files uninstall deb reference

install: all
	@$(SUBMAKE) install-files

install-files: $(BUILD)/hotline $(addprefix $(BUILD)/reference/,man bash zsh)
	install -D -m 755 $(BUILD)/hotline '$(INSTALL_ROOT)/bin/hotline'
	install -D -m 644 $(BUILD)/reference/man '$(INSTALL_ROOT)/$(MANUAL)'
	install -D -m 644 $(BUILD)/reference/bash '$(INSTALL_ROOT)/$(BASH_COMPLETION)'
	install -D -m 644 $(BUILD)/reference/zsh '$(INSTALL_ROOT)/$(ZSH_COMPLETION)'
	install -D -m 644 -t '$(INSTALL_ROOT)/share/doc/hotline' $(wildcard docs/*.md docs/*.png)

uninstall:
	cd '$(INSTALL_ROOT)' && rm -rf bin/hotline $(MANUAL) $(BASH_COMPLETION) $(ZSH_COMPLETION) share/doc/hotline

$(BUILD)/reference/%: $(BUILD)/hotline
	@mkdir -p $(@D)
	@$< reference $* >$@

reference: $(BUILD)/reference/markdown
	cp $< docs/reference.md

deb: all
	@agent/dist/install-packages $(DEB_PACKAGES)
	@$(SUBMAKE) $(DEB)

# The agent loads these only when it needs them. A program that links them lets dpkg-shlibdeps name
# their packages, which differ from one release to the next.
LOADED_LIBRARIES := -lmicrohttpd -lwebsockets -lcurl -lcapstone -lpfm

$(DEB): $(BUILD)/hotline $(wildcard agent/dist/debian/* docs/*)
	@rm -rf $(BUILD)/deb
	+@$(SUBMAKE) -s install-files DESTDIR=$(DEB_ROOT) PREFIX=/usr ZSH_FOLDER=vendor-completions
	@strip --strip-debug $(DEB_ROOT)/usr/bin/hotline
	@gzip -9 -n $(DEB_ROOT)/usr/$(MANUAL)
	@install -D -m 644 -t $(DEB_ROOT)/lib/systemd/system agent/dist/debian/hotline.service
	@install -D -m 644 agent/dist/debian/default $(DEB_ROOT)/etc/default/hotline
	@install -D -m 755 -t $(DEB_ROOT)/DEBIAN $(addprefix agent/dist/debian/,postinst prerm postrm)
	@echo /etc/default/hotline >$(DEB_ROOT)/DEBIAN/conffiles
	@touch $(BUILD)/deb/debian/control
	@echo 'int main(void) { return 0; }' | $(CC) -x c - -o $(DEB_ROOT)/loader -Wl,--no-as-needed $(LOADED_LIBRARIES)
	@needs=$$(cd $(BUILD)/deb && dpkg-shlibdeps --warnings=0 -O debian/hotline/usr/bin/hotline debian/hotline/loader) && \
		sed -e "s/@DEPENDS@/$${needs#*=}/" -e 's/@VERSION@/$(VERSION)/' \
			-e "s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" \
			-e "s/@SIZE@/$$(du -sk $(DEB_ROOT) | cut -f1)/" agent/dist/debian/control >$(DEB_ROOT)/DEBIAN/control
	@rm $(DEB_ROOT)/loader
	@chmod 755 $(DEB_ROOT) && chmod 644 $(DEB_ROOT)/DEBIAN/control $(DEB_ROOT)/DEBIAN/conffiles
	@dpkg-deb --root-owner-group --build $(DEB_ROOT) $@
