# The unwinder interface and the adapter protocol: what every adapter links, and the harness too.

ADAPTER_SOURCES := $(wildcard unwinders/*.c)
ADAPTER_LIBRARY := $(BUILD)/objects/libadapter.a
LIBEXEC := $(BUILD)/libexec/unwindiff

$(call objects,$(ADAPTER_SOURCES)): OBJECT_FLAGS = -fPIC -fvisibility=hidden

$(ADAPTER_LIBRARY): $(call objects,$(ADAPTER_SOURCES))
	$(call quiet,AR) rm -f $@ && $(AR) rcs $@ $^
