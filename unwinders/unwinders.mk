# The unwinder interface and the adapter protocol: what every adapter links, and the harness too.

ADAPTER_SOURCES := $(wildcard unwinders/*.c)
ADAPTER_LIBRARY := $(BUILD)/objects/libadapter.a
LIBEXEC := $(BUILD)/libexec/unwindiff

$(call objects,$(ADAPTER_SOURCES)): OBJECT_FLAGS = -fPIC -fvisibility=hidden

$(ADAPTER_LIBRARY): $(call objects,$(ADAPTER_SOURCES))
	$(call quiet,AR) rm -f $@ && $(AR) rcs $@ $^

# What `unwindiff adapter` compiles, and the example, where an installed copy has them too.
ADAPTER_KIT := $(wildcard unwinders/*.[ch] unwinders/libdw/*.[ch] unwinders/libunwind/*.[ch]) \
	$(wildcard unwinders/example/*.py arch/*/arch.c arch/*/registers.def arch/*/toolchain.conf) \
	unwinders/build-adapter $(addprefix arch/,arch.c arch.h byte_order.h register_table.h registers.h)

$(BUILD)/objects/adapter-kit.stamp: $(ADAPTER_KIT)
	$(call quiet,COPY,$(BUILD)/share/unwindiff/source) rm -rf $(BUILD)/share/unwindiff/source && \
	mkdir -p $(@D) $(BUILD)/share/unwindiff/source && cp --parents $^ $(BUILD)/share/unwindiff/source && touch $@

all: $(BUILD)/objects/adapter-kit.stamp
