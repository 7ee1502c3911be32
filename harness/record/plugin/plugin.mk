# The plugin that QEMU loads. It is no part of the unwindiff command, and takes GLib from QEMU's process.

QEMU_PLUGIN := $(LIBEXEC)/qemu-plugin.so
# QEMU is not built with the sanitizers, so neither is this.
PLUGIN_SOURCES := $(wildcard harness/record/plugin/*.c) $(filter %/arch.c %/execution.c,$(ARCH_SOURCES))

PLUGIN_HEADERS := $(wildcard harness/record/plugin/*.h harness/record/events/*.h arch/*.h arch/*/*.h arch/*/registers.def)
LINK_PLUGIN = $(call quiet,CC) mkdir -p $(@D) && \
	$(CC) $(PROJECT_CPPFLAGS) $(HARNESS_CPPFLAGS) $(filter-out -fsanitize=%,$(PROJECT_CFLAGS)) -O2 -g -fPIC \
	-fvisibility=hidden -shared -o $@ $(filter %.c,$^) $(shell pkg-config --libs glib-2.0)

$(QEMU_PLUGIN): $(PLUGIN_SOURCES) $(PLUGIN_HEADERS) | $(ARCH_LIST)
	$(LINK_PLUGIN)

all: $(QEMU_PLUGIN)

# ci/install-packages fetches these where the system's QEMU loads no plugins.
FETCHED_QEMU := $(wildcard $(PACKAGE_CACHE)/plugin-qemu)

$(LIBEXEC)/plugin-qemu: $(FETCHED_QEMU)
	$(call quiet,COPY) mkdir -p $(@D) && rm -rf $@ && cp -R $< $@

all: $(if $(FETCHED_QEMU),$(LIBEXEC)/plugin-qemu)
