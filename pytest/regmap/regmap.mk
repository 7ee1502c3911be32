CONFUSED_ADAPTER := $(BUILD)/tests/adapter-confused

$(CONFUSED_ADAPTER): $(call objects,pytest/regmap/confused_adapter.c) $(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(BUILTIN_LIBS))

test-programs: $(CONFUSED_ADAPTER)
