# An architecture is a folder of arch/ that has a toolchain.conf. Nothing else lists them.

ARCHITECTURES := $(sort $(patsubst arch/%/toolchain.conf,%,$(wildcard arch/*/toolchain.conf)))
ARCH_SOURCES := $(wildcard arch/*.c arch/*/*.c)
ARCH_LIST := $(BUILD)/include/architectures.def
ARCH_LIBRARY := $(BUILD)/objects/libarch.a

# $(call arch_setting,ARCH,KEY)
arch_setting = $(shell sed -n 's/^$(2)=//p' arch/$(1)/toolchain.conf)

$(ARCH_LIST): $(ARCHITECTURES:%=arch/%/toolchain.conf) arch arch/arch.mk
	$(call quiet,GEN) mkdir -p $(@D) && \
	for name in $(ARCHITECTURES); do \
		( . arch/$$name/toolchain.conf; [ "$$LIBUNWIND" = none ] && packaged=false || packaged=true; \
		  [ "$$IN_PROCESS" = none ] && agent=false || agent=true; \
		  echo "ARCHITECTURE($$name, \"$$TRIPLET\", \"$$DEBIAN\", \"$$QEMU\", $$packaged, $$agent)" ); \
	done > $@

$(call objects,$(ARCH_SOURCES)): OBJECT_FLAGS = -fPIC -fvisibility=hidden

$(ARCH_LIBRARY): $(call objects,$(ARCH_SOURCES))
	$(call quiet,AR) rm -f $@ && $(AR) rcs $@ $^
