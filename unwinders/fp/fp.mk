# The adapter that follows frame pointers.

$(LIBEXEC)/adapter-fp: $(call objects,unwinders/fp/adapter.c) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link)

all: $(LIBEXEC)/adapter-fp
