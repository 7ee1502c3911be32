# The audit loads this library when it meets an architecture that LLVM decodes.

LLVM_MAJOR := $(firstword $(subst ., ,$(shell llvm-config --version 2>/dev/null)))
PROJECT_CPPFLAGS += -DUNWINDIFF_LLVM_LIBRARY='"libLLVM$(LLVM_MAJOR:%=-%).so"'

# Another LLVM has another stamp, so what names the library is built again.
LLVM_STAMP := $(BUILD)/objects/llvm-$(LLVM_MAJOR).stamp

$(call objects,harness/audit/decoder.c harness/commands/doctor.c): $(LLVM_STAMP)
$(LLVM_STAMP):
	@mkdir -p $(@D) && rm -f $(@D)/llvm-*.stamp && touch $@
