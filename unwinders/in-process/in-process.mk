# The recorder's agent and the supplied in-process unwinders, for each architecture whose compiler is here.
# An unwinder is left out where its library is missing, and `record` then reports it as unsupported.

IN_PROCESS := $(BUILD)/libexec/unwindiff/in-process
IN_PROCESS_HEADERS := $(wildcard unwinders/in-process/*.h unwinders/in-process/supplied/*.h) \
	arch/execution.h unwinders/stack.h
IN_PROCESS_AGENT := unwinders/in-process/agent.c unwinders/in-process/interruption.c

# $(call in_process_link,TRIPLET,FLAGS). No symbol is bound lazily, as that could not be done at any instruction.
in_process_link = $(call quiet,CC) mkdir -p $(@D) && \
	$(1)-gcc $(PROJECT_CPPFLAGS) $(filter-out -fsanitize=%,$(PROJECT_CFLAGS)) -O2 -g -fPIC -shared \
	-fasynchronous-unwind-tables -Wl,-z,now -o $@ $(filter %.c,$^) $(2)
# Each is used where the compiler has it. The first keeps the agent out of the program's vector registers.
# The second realigns the stack, which QEMU 7.2 leaves misaligned in an x86-64 signal handler.
agent_flags = $(foreach flag,-mgeneral-regs-only -mincoming-stack-boundary=3, \
	$(shell $(1)-gcc $(flag) -E - </dev/null >/dev/null 2>&1 && echo $(flag)))

# $(call in_process_rules,ARCH,TRIPLET)
define in_process_rules
$(IN_PROCESS)/$(1)/agent.so: $(IN_PROCESS_AGENT) $(IN_PROCESS_HEADERS)
	$$(call in_process_link,$(2),$$(call agent_flags,$(2)))

$(IN_PROCESS)/$(1)/libgcc.so $(IN_PROCESS)/$(1)/glibc.so: $(IN_PROCESS)/$(1)/%.so: \
		unwinders/in-process/supplied/%.c $(IN_PROCESS_HEADERS)
	$$(call in_process_link,$(2),-shared-libgcc)

all: $(addprefix $(IN_PROCESS)/$(1)/,agent.so libgcc.so glibc.so)
endef

$(foreach arch,$(ARCHITECTURES),$(foreach triplet,$(call arch_setting,$(arch),TRIPLET), \
	$(if $(shell command -v $(triplet)-gcc),$(eval $(call in_process_rules,$(arch),$(triplet))))))

$(call tidy_stamps,unwinders/in-process/supplied/llvm-libunwind.c): TIDY_FLAGS = -DLLVM_VERSION='""'
