# A static adapter for each architecture whose libunwind is at hand: the system's own for the host, and for
# the others the packages that ci/install-packages has unpacked.

HOST_DEBIAN := $(shell dpkg --print-architecture 2>/dev/null)

libunwind_prefix = $(if $(filter $(HOST_DEBIAN),$(1)),/usr,$(PACKAGE_CACHE)/$(1)/usr)

# $(call libunwind_adapter,ARCH,PREFIX). `regmap` reads the headers that the adapter was built with.
define libunwind_adapter
$(LIBEXEC)/adapter-libunwind/$(1): $(wildcard unwinders/*.[ch] unwinders/libunwind/*.[ch] arch/*.h \
		arch/arch.c arch/*/arch.c arch/*/registers.def $(2)/lib/*/libunwind.a) unwinders/build-adapter
	$$(call quiet,CC) ADAPTER_STATIC=1 ADAPTER_CFLAGS='$$(filter-out -fsanitize=%,$$(PROJECT_CFLAGS)) -O2 -g' \
		unwinders/build-adapter $(BUILD)/objects/libunwind $(1) libunwind $(2) && \
	mkdir -p $$(@D) $(BUILD)/share/unwindiff/libunwind/$(1) && \
	cp $(BUILD)/objects/libunwind/$(1).include/* $(BUILD)/share/unwindiff/libunwind/$(1) && \
	mv $(BUILD)/objects/libunwind/$(1) $$@

all: $(if $(wildcard $(2)/lib/*/libunwind.a),$(LIBEXEC)/adapter-libunwind/$(1))
endef

$(foreach arch,$(ARCHITECTURES),$(eval \
	$(call libunwind_adapter,$(arch),$(call libunwind_prefix,$(call arch_setting,$(arch),DEBIAN)))))
