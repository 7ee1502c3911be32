PLANTED_ADAPTER := $(BUILD)/tests/adapter-planted

$(PLANTED_ADAPTER): $(call objects,pytest/bisection/planted_adapter.c) $(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(BUILTIN_LIBS))

test-programs: $(PLANTED_ADAPTER)
