# The adapter for the system's libdw.

$(LIBEXEC)/adapter-libdw: $(call objects,unwinders/libdw/adapter.c) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,-ldw -lelf)

all: $(LIBEXEC)/adapter-libdw
