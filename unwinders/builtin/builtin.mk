# The built-in unwinder: libunwindiff, the archive that puts it behind the unwinder interface, and its adapters.

OBJCOPY ?= objcopy
LIBUNWINDIFF_SOURCES := $(filter-out %/operations.c,$(wildcard unwinders/builtin/*.c))
LIBUNWINDIFF_OBJECT := $(BUILD)/objects/libunwindiff.o
LIBUNWINDIFF_SONAME := libunwindiff.so.0
LIBUNWINDIFF_FILES := $(addprefix $(BUILD)/,include/unwindiff.h lib/libunwindiff.a lib/libunwindiff.so \
	lib/$(LIBUNWINDIFF_SONAME) lib/pkgconfig/unwindiff.pc)
BUILTIN_LIBRARY := $(BUILD)/objects/libbuiltin.a
BUILTIN_ADAPTERS := $(addprefix $(LIBEXEC)/adapter-,builtin builtin-strict sframe)
BUILTIN_LIBS := -lz -lzstd -llzma

$(call objects,$(LIBUNWINDIFF_SOURCES)): OBJECT_FLAGS = -fPIC -fvisibility=hidden

# One object in which only the public names are global, so that static linking cannot clash either.
$(LIBUNWINDIFF_OBJECT): $(call objects,$(LIBUNWINDIFF_SOURCES)) $(ARCH_LIBRARY)
	$(call quiet,LD) $(LD) -r --force-group-allocation -o $@ $^ && $(OBJCOPY) --localize-hidden $@

$(BUILD)/lib/libunwindiff.a $(BUILTIN_LIBRARY): $(LIBUNWINDIFF_OBJECT)
	$(call quiet,AR) mkdir -p $(@D) && rm -f $@ && $(AR) rcs $@ $^

$(BUILTIN_LIBRARY): $(call objects,unwinders/builtin/operations.c)

$(BUILD)/lib/$(LIBUNWINDIFF_SONAME): $(LIBUNWINDIFF_OBJECT) unwinders/builtin/unwindiff.map
	$(call link,-shared -Xlinker -soname=$(@F) -Xlinker --version-script=$(filter %.map,$^) $(BUILTIN_LIBS))

$(BUILD)/lib/libunwindiff.so: $(BUILD)/lib/$(LIBUNWINDIFF_SONAME)
	$(call quiet,LN) ln -sf $(<F) $@

$(BUILD)/include/unwindiff.h: unwinders/builtin/unwindiff.h
	$(call quiet,COPY) mkdir -p $(@D) && cp $< $@

$(BUILD)/lib/pkgconfig/unwindiff.pc: unwinders/builtin/unwindiff.pc.in Makefile
	$(call quiet,GEN) mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< > $@

$(LIBEXEC)/adapter-builtin: $(call objects,unwinders/builtin/programs/adapter.c)
$(LIBEXEC)/adapter-builtin-strict: $(call objects,unwinders/builtin/programs/adapter_strict.c)
$(LIBEXEC)/adapter-sframe: $(call objects,unwinders/builtin/programs/adapter_sframe.c)
$(BUILTIN_ADAPTERS): $(BUILTIN_LIBRARY) $(ADAPTER_LIBRARY) $(ARCH_LIBRARY)
	$(call link,$(BUILTIN_LIBS))

all: $(LIBUNWINDIFF_FILES) $(BUILTIN_ADAPTERS)
