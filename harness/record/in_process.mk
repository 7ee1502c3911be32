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

# $(call in_process_rules,FOLDER,TRIPLET,PREFIX,LIBUNWIND,LLVM_LIBUNWIND). The last two are the libraries'
# files, if they are there. Those of another architecture are not installed, so copies go beside the unwinders.
define in_process_rules
$(1)/agent.so: $(IN_PROCESS_AGENT) $(IN_PROCESS_HEADERS)
	$$(call in_process_link,$(2),$$(call agent_flags,$(2)))

$(1)/libgcc.so $(1)/glibc.so: $(1)/%.so: unwinders/in-process/supplied/%.c $(IN_PROCESS_HEADERS)
	$$(call in_process_link,$(2),-shared-libgcc)

$(1)/libunwind-local.so $(1)/libunwind-fast.so: $(1)/%.so: unwinders/in-process/supplied/%.c \
		$(IN_PROCESS_HEADERS) $(4)
	$$(call in_process_link,$(2),$(if $(filter /usr,$(3)),,$(addprefix -isystem ,$(dir \
		$(wildcard $(3)/include/*/libunwind.h $(3)/include/libunwind.h)))) $(4) $$(BESIDE_ITSELF))
	$(if $(filter /usr,$(3)),,@install -m 644 -t $(1) $(4) \
		$(firstword $(wildcard $(3)/lib/*/liblzma.so.5 $(3)/../lib/*/liblzma.so.5)))

$(1)/llvm-libunwind.so: unwinders/in-process/supplied/llvm-libunwind.c $(IN_PROCESS_HEADERS) $(5)
	$$(call in_process_link,$(2),-DLLVM_VERSION='"$$(call llvm_unwind_version,$(5))"' \
		$(5) $$(BESIDE_ITSELF))
	@install -m 644 -t $(1) $(5)

$(1)/libunwind-fast.so: | $(1)/libunwind-local.so
all: $(addprefix $(1)/,agent.so libgcc.so glibc.so $(if $(4),libunwind-local.so libunwind-fast.so) \
	$(if $(5),llvm-libunwind.so))
endef

# An old-style run path, as it must find what the library itself needs too.
BESIDE_ITSELF = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN'
# Up to Debian 13 the library's folder has the version. After that only its package does.
llvm_unwind_version = $(or $(patsubst llvm-%,%,$(filter llvm-%,$(subst /, ,$(1)))),$(firstword \
	$(subst ., ,$(shell dpkg-query -W -f '$${source:Upstream-Version}' llvm-libunwind1))))
multiarch = $(shell $(1)-gcc -print-multiarch)
in_process_with_prefix = $(eval $(call in_process_rules,$(IN_PROCESS)/$(1),$(2),$(3),$(if \
	$(wildcard $(3)/lib/*/libunwind.a),$(wildcard $(3)/lib/$(call multiarch,$(2))/libunwind.so.8)),$(lastword \
	$(wildcard $(3)/lib/$(call multiarch,$(2))/libunwind.so.1) $(sort $(wildcard $(3)/lib/llvm-*/lib/libunwind.so.1)))))

$(foreach arch,$(ARCHITECTURES),$(foreach triplet,$(call arch_setting,$(arch),TRIPLET), \
	$(if $(if $(call arch_setting,$(arch),IN_PROCESS),,$(shell command -v $(triplet)-gcc)), \
		$(call in_process_with_prefix,$(arch),$(triplet),$(call libunwind_prefix,$(call arch_setting,$(arch),DEBIAN))))))

$(call tidy_stamps,unwinders/in-process/supplied/llvm-libunwind.c): TIDY_FLAGS = -DLLVM_VERSION='""'
