# `make install`, `make uninstall`, `make dist` and `make deb`. docs/install.md describes them.

PREFIX ?= /usr/local
DOCUMENTS := README.md $(wildcard docs/*)
MANUAL := $(BUILD)/share/man/man1/unwindiff.1
COMPLETION := $(BUILD)/share/bash-completion/completions/unwindiff
# Below both $(BUILD) and the prefix. The folders are ours alone, so installing replaces them whole.
INSTALLED = bin/unwindiff libexec/unwindiff share/unwindiff \
	$(patsubst $(BUILD)/%,%,$(LIBUNWINDIFF_FILES) $(MANUAL) $(COMPLETION))
REMOVE_INSTALLED = rm -rf $(INSTALLED) share/doc/unwindiff

$(MANUAL): ci/packaging/manual.py $(UNWINDIFF)
	$(call quiet,GEN) mkdir -p $(@D) && $(PYTHON) $^ > $@

$(COMPLETION): ci/packaging/completion.bash
	$(call quiet,COPY) install -D -m 644 $< $@

.PHONY: install uninstall dist deb
all: $(MANUAL) $(COMPLETION)

install uninstall: export DESTINATION = $(DESTDIR)$(PREFIX)

# tar keeps the symbolic links, and makes the modes independent of the builder's umask.
install: all
	$(call quiet,INSTALL,$(subst ','\'',$(DESTINATION))) umask 022 && mkdir -p "$$DESTINATION" && \
	( cd "$$DESTINATION" && $(REMOVE_INSTALLED) && mkdir -p share/doc/unwindiff ) && \
	tar -C $(BUILD) -c --mode=a+rX,go-w --exclude=__pycache__ $(INSTALLED) | \
		tar -C "$$DESTINATION" -x --no-same-owner && \
	tar -c --mode=a+rX,go-w $(DOCUMENTS) | tar -C "$$DESTINATION/share/doc/unwindiff" -x --no-same-owner

uninstall:
	cd "$$DESTINATION" && $(REMOVE_INSTALLED)

dist:
	$(call quiet,DIST,$(BUILD)/unwindiff-$(VERSION).tar.gz) mkdir -p $(BUILD) && \
	git archive --prefix=unwindiff-$(VERSION)/ -o $(BUILD)/unwindiff-$(VERSION).tar.gz HEAD

deb: all
	@rm -rf $(BUILD)/package && $(MAKE) install DESTDIR=$(BUILD)/package/debian/unwindiff PREFIX=/usr
	$(call quiet,DEB,$(BUILD)/unwindiff_$(VERSION)_$(HOST_DEBIAN).deb) ci/packaging/build-deb $(BUILD) $(VERSION)
