# `make` builds build/reins. The other targets are listed in docs/development.md.
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
# The folders of llhttp's C files and of its header.
LLHTTP_SOURCE ?= /usr/share/llhttp
LLHTTP_INCLUDE ?= /usr/share/include/llhttp
DIALECT := -std=gnu11 -D_GNU_SOURCE -I. -isystem $(LLHTTP_INCLUDE)
COMPILE = $(DIALECT) $(WARNINGS) -DGUEST_PATH='"$(BUILD)/guest"' $(CPPFLAGS) $(CFLAGS)
LIBS := -lev -lcurl -lssh2 -lzip -lcjson -lsqlite3 -lpq -lpcre2-8 -lgit2 -lmicrohttpd \
	-lwslay -lgnutls -lcmark -lyaml -lssl -lcrypto -lpng -ljpeg -lgif -lwebpdemux -lwebp -lexif \
	-ledit -l:libprotobuf-nanopb.a -lz -lm -pthread
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(sort $(shell find actors base config image overlay store vm -name '*.c' \
	-not -path 'vm/guest/*' -not -path 'config/examples/*' -not -name 'make_*_filter.c'))
CLI_SOURCES := $(sort $(shell find cli -name '*.c'))
GUEST_SOURCES := $(wildcard vm/guest/*.c vm/guest/*/*.c vm/box/box_*.c) \
	vm/protocol.c vm/channel.c vm/forward.c vm/snapshot.c $(BUILD)/box_filter.c \
	$(patsubst %,base/%.c,alloc buf strlist map error path wildcard ignore file file_copy fd_passing \
		credential_files mnt)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

PACKAGE_GROUPS := $(addprefix packages-,test lint fuzz containers qemu dist image)
.PHONY: all host-objects clean demo lint analyze format packages-build $(PACKAGE_GROUPS)
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/reins compile_commands.json

packages-build:
	@.ci/install-packages build

$(PACKAGE_GROUPS): packages-%: packages-build
	@.ci/install-packages $*

# The compiler leaves the files that EMBED links in out of the dependency file, so this adds them.
EMBEDDED_FILES = $(CC) $(COMPILE) -E $< | sed 's/" "//g' | grep -o 'incbin \\"[^\\]*' | cut -d'"' -f2

$(BUILD)/%.o: %.c | packages-build
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -MMD -MP -c $< -o $@
	@! grep -q base/embed.h $(@:.o=.d) || $(EMBEDDED_FILES) | sed 's|.*|$@: &\n&:|' >>$(@:.o=.d)

# toml++ is only headers. What it needs of libstdc++ is linked in, so that it is not loaded at startup.
CXX_OBJECTS := $(BUILD)/cli/eval/harbor/toml.o
# Abseil, for time zones, is linked in for the same reason.
ABSEIL := time time_zone civil_time int128 strings strings_internal base raw_logging_internal \
	spinlock_wait throw_delegate
CXX_LIBS := $(ABSEIL:%=-l:libabsl_%.a) -l:libstdc++.a -static-libgcc
$(BUILD)/%.o: %.cpp | packages-build
	@mkdir -p $(@D)
	$(CC) -std=c++17 -I. $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -Os -DNDEBUG -fno-exceptions -fno-rtti \
		-MMD -MP -c $< -o $@

-include $(wildcard $(CXX_OBJECTS:.o=.d) $(BUILD)/base/time_zone.d)

# Debian 12 has llhttp only as source. Its files keep their old dates when the package is upgraded.
LLHTTP_OBJECTS := $(patsubst %,$(BUILD)/llhttp/%.o,api http llhttp)
$(LLHTTP_OBJECTS): $(BUILD)/llhttp/%.o: $(wildcard /var/lib/dpkg/info/node-llhttp.list) | packages-build
	@mkdir -p $(@D)
	$(CC) $(DIALECT) -DLLHTTP_STRICT_MODE=1 $(CPPFLAGS) $(CFLAGS) -c $(LLHTTP_SOURCE)/$*.c -o $@

# For clangd and clang-tidy. The file is replaced only when it changes.
ALL_SOURCES = $(sort $(shell find $(filter-out build $(BUILD),$(wildcard *)) -name '*.c'))
compile_commands.json: FORCE
	@.ci/compile-commands $(DIALECT) $(WARNINGS) -DGUEST_PATH='"$(BUILD)/guest"' -- $(ALL_SOURCES) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(BUILD)/box_filter.c: vm/box/make_box_filter.c vm/guest/box/box_filter.h | packages-build
	@mkdir -p $(@D)
	$(CC) $(DIALECT) $(WARNINGS) $< -lseccomp -o $(BUILD)/make_box_filter
	$(BUILD)/make_box_filter > $@

# The rules for a guest, given its name and its compiler. It is static, so that it needs nothing on
# a VM, and it ignores CFLAGS. It is compiled through ccache if CC is.
define guest_rules
$(BUILD)/$(1)-objects/%.o: %.c | packages-build
	@mkdir -p $$(@D)
	$(filter %ccache,$(CC)) $(2) $(DIALECT) $(WARNINGS) -Os -MMD -MP -c $$< -o $$@

$(BUILD)/$(1): $(GUEST_SOURCES:%.c=$(BUILD)/$(1)-objects/%.o)
	$(2) -static -s $$^ -o $$@

-include $(wildcard $(GUEST_SOURCES:%.c=$(BUILD)/$(1)-objects/%.d))
endef

# musl makes the guest a tenth of the size.
GUEST_CC = $$(command -v musl-gcc || echo cc)
$(eval $(call guest_rules,guest,$$(GUEST_CC)))

$(BUILD)/vm/guest_program.o: $(BUILD)/guest

# A second guest, for arm64 VMs, if a cross compiler and its C library are there.
ARM64_CC ?= $(if $(filter aarch64,$(shell uname -m)),,aarch64-linux-gnu-gcc)
HAS_ARM64_CC := $(and $(ARM64_CC),$(filter /%,$(shell $(ARM64_CC) -print-file-name=libc.a 2>/dev/null)))
ifneq ($(HAS_ARM64_CC),)
$(eval $(call guest_rules,guest-arm64,$(ARM64_CC)))

$(BUILD)/vm/guest_program.o: $(BUILD)/guest-arm64
$(BUILD)/vm/guest_program.o: COMPILE += -DARM64_GUEST_PATH='"$(BUILD)/guest-arm64"'
endif

# The web page's libraries come from installed packages, whose files keep their old dates.
NODE_MODULES ?= /usr/share/nodejs
WEB_LIBRARIES := $(addprefix $(BUILD)/web/,prism.js xterm.js xterm.css)
$(WEB_LIBRARIES): packaging/web-library $(wildcard /var/lib/dpkg/status) | packages-build
	packaging/web-library $(NODE_MODULES) $@

$(BUILD)/actors/server/http/web_assets.o: $(WEB_LIBRARIES)
$(BUILD)/actors/server/http/web_assets.o: COMPILE += -DWEB_LIBRARIES='"$(BUILD)/web"'

REPORT_PARTS := $(addprefix $(BUILD)/web/,report.js report.css report_worker.js)
$(REPORT_PARTS): $(BUILD)/web/prism.js $(wildcard web/*.*s web/*/*.*s)
	packaging/web-library $(NODE_MODULES) $@

$(BUILD)/cli/eval/results/report.o: $(REPORT_PARTS)
$(BUILD)/cli/eval/results/report.o: COMPILE += -DWEB_LIBRARIES='"$(BUILD)/web"'

$(BUILD)/seccomp_filter.o: base/make_seccomp_filter.c base/seccomp_filter.h | packages-build
	@mkdir -p $(@D)
	$(CC) $(DIALECT) $(WARNINGS) $< -lseccomp -o $(BUILD)/make_seccomp_filter
	$(BUILD)/make_seccomp_filter > $(BUILD)/seccomp_filter.c
	$(CC) $(COMPILE) -c $(BUILD)/seccomp_filter.c -o $@

# All that can be compiled before the guests are.
host-objects: $(call objects,$(filter-out vm/guest_program.c,$(SOURCES)) $(CLI_SOURCES)) $(CXX_OBJECTS)

# cjose and its JSON library are linked in as one object. Only cjose's names stay global, because
# some of Jansson's are also ours.
JOSE_ARCHIVES = $(foreach name,cjose jansson,$(shell $(CC) -print-file-name=lib$(name).a))
JOSE_ENTRY_POINTS := cjose_jws_verify cjose_version
$(BUILD)/jose.o: $(wildcard /var/lib/dpkg/status) | packages-build
	@mkdir -p $(@D)
	$(LD) -r $(JOSE_ENTRY_POINTS:%=-u %) $(JOSE_ARCHIVES) -o $@
	objcopy --wildcard --keep-global-symbol='cjose_*' $@

$(BUILD)/libreins.a: $(LLHTTP_OBJECTS) $(BUILD)/jose.o
$(BUILD)/libreins.a: $(call objects,$(SOURCES)) $(BUILD)/seccomp_filter.o $(BUILD)/base/time_zone.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/reins: $(call objects,$(CLI_SOURCES)) $(CXX_OBJECTS) $(BUILD)/libreins.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CXX_LIBS) $(LIBS) -o $@

$(call objects,$(wildcard tests/unit/*.c)): | packages-test
$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libreins.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CXX_LIBS) $(LIBS) -lcmocka -o $@

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/libreins.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(CXX_LIBS) $(LIBS) -o $@

clean:
	rm -rf $(BUILD)

demo: $(BUILD)/reins
	@config/examples/demo/run $<

lint: compile_commands.json packages-lint
	.ci/lint $(FILES)

analyze: compile_commands.json packages-lint
	.ci/lint --analyze $(FILES)

format: packages-lint
	.ci/lint --fix $(FILES)

include tests/tests.mk
include packaging/packaging.mk
include tests/toolchains/toolchains.mk
include tests/forge/forge.mk
include tests/upgrade/upgrade.mk
include tests/sign_on/sign_on.mk

-include $(wildcard $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(CLI_SOURCES) $(wildcard tests/*/*.c)))
