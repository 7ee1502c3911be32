# An adapter with planted faults, for `reduce` to reduce.

$(BUILD)/tests/reduce/faulty_adapter: $(call objects,pytest/reduce/faulty_adapter.c) \
		$(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(BUILTIN_LIBS))

.PHONY: test-programs
test-programs: $(BUILD)/tests/reduce/faulty_adapter
