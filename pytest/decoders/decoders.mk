# Shows what the instruction decoders make of some bytes, for the comparison with objdump.

$(BUILD)/test-programs/decode: $(call objects,pytest/decoders/decode.c) $(ARCH_LIBRARY)
	$(call link)

test-programs: $(BUILD)/test-programs/decode
