# `make` builds build/reins. The other targets are listed in docs/development.md.
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
DIALECT := -std=gnu11 -D_GNU_SOURCE -I.
COMPILE = $(DIALECT) $(WARNINGS) -DGUEST_PATH='"$(BUILD)/guest"' $(CPPFLAGS) $(CFLAGS)
LIBS := -lev -lcurl -lssh2 -lzip -lcjson -lsqlite3 -lpq -lpcre2-8 -lgit2 -lmicrohttpd -lhttp_parser \
	-lgnutls -lcmark -lyaml -lssl -lcrypto -lpng -ljpeg -lgif -lwebpdemux -lwebp -lexif -lz -lm -pthread
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(sort $(shell find actors base config image overlay store vm -name '*.c' \
	-not -path 'vm/guest/*' -not -path 'config/examples/*' -not -name 'make_*_filter.c'))
CLI_SOURCES := $(sort $(shell find cli -name '*.c'))
GUEST_SOURCES := $(wildcard vm/guest/*.c vm/guest/*/*.c vm/box/box_*.c) \
	vm/protocol.c vm/channel.c $(BUILD)/box_filter.c \
	$(patsubst %,base/%.c,alloc buf strlist map error path wildcard ignore file file_copy fd_passing \
		credential_files)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

.PHONY: all clean demo test test-sanitized test-live chaos fuzz fuzzers bench lint \
	test-qemu packages-qemu format packages-build packages-test packages-lint
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/reins compile_commands.json

packages-build:
	@.ci/install-packages build

packages-test packages-lint packages-containers packages-qemu packages-dist: packages-%: packages-build
	@.ci/install-packages $*

# The compiler leaves the files that EMBED links in out of the dependency file, so this adds them.
EMBEDDED_FILES = $(CC) $(COMPILE) -E $< | sed 's/" "//g' | grep -o 'incbin \\"[^\\]*' | cut -d'"' -f2

$(BUILD)/%.o: %.c | packages-build
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -MMD -MP -c $< -o $@
	@! grep -q base/embed.h $(@:.o=.d) || $(EMBEDDED_FILES) | sed 's|.*|$@: &\n&:|' >>$(@:.o=.d)

# For clangd and clang-tidy. The file is replaced only when it changes.
ALL_SOURCES = $(sort $(SOURCES) $(CLI_SOURCES) $(filter-out $(BUILD)/%,$(GUEST_SOURCES)) \
	$(wildcard base/*.c vm/box/*.c tests/*/*.c packaging/*/*.c))
compile_commands.json: FORCE
	@printf '%s\n' $(ALL_SOURCES) | sed -e 's|.*|{"directory": "$(CURDIR)", "file": "&", "command": \
		"cc $(DIALECT) -DGUEST_PATH=\\\\\\"$(BUILD)/guest\\\\\\" -c &"},|' -e '1s/^/[/; $$s/,$$/]/' >$@.new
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

$(BUILD)/vm/embedded_guests.o: $(BUILD)/guest

# A second guest, for arm64 VMs, if a cross compiler and its C library are there.
ARM64_CC ?= $(if $(filter aarch64,$(shell uname -m)),,aarch64-linux-gnu-gcc)
HAS_ARM64_CC := $(and $(ARM64_CC),$(filter /%,$(shell $(ARM64_CC) -print-file-name=libc.a 2>/dev/null)))
ifneq ($(HAS_ARM64_CC),)
$(eval $(call guest_rules,guest-arm64,$(ARM64_CC)))

$(BUILD)/vm/embedded_guests.o: $(BUILD)/guest-arm64
$(BUILD)/vm/embedded_guests.o: COMPILE += -DARM64_GUEST_PATH='"$(BUILD)/guest-arm64"'
endif

$(BUILD)/seccomp_filter.o: base/make_seccomp_filter.c base/seccomp_filter.h | packages-build
	@mkdir -p $(@D)
	$(CC) $(DIALECT) $(WARNINGS) $< -lseccomp -o $(BUILD)/make_seccomp_filter
	$(BUILD)/make_seccomp_filter > $(BUILD)/seccomp_filter.c
	$(CC) $(COMPILE) -c $(BUILD)/seccomp_filter.c -o $@

$(BUILD)/libreins.a: $(call objects,$(SOURCES)) $(BUILD)/seccomp_filter.o
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/reins: $(call objects,$(CLI_SOURCES)) $(BUILD)/libreins.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(call objects,$(wildcard tests/unit/*.c)): | packages-test
$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libreins.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/libreins.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LIBS) -o $@

clean:
	rm -rf $(BUILD)

demo: $(BUILD)/reins
	@config/examples/demo/run $<

WITH_REINS = REINS_BINARY=$(abspath $(BUILD)/reins) PYTHONDONTWRITEBYTECODE=1

test: $(BUILD)/reins $(UNIT_TESTS) packages-test
	@set -e; for test in $(UNIT_TESTS); do $$test; done
	$(WITH_REINS) $(PYTHON) -m pytest -n 4 tests/e2e $(PYTEST_FLAGS)
	$(WITH_REINS) $(PYTHON) -m pytest tests/web $(PYTEST_FLAGS)

.PHONY: test-long test-repos
test-long: $(BUILD)/reins packages-test
	REINS_SEEDS=$${REINS_SEEDS:-1000} $(WITH_REINS) $(PYTHON) -m pytest -n 4 \
		tests/e2e/test_differential.py $(PYTEST_FLAGS)

test-repos: $(BUILD)/reins packages-test
	REINS_REPOS='$(REPOS)' $(WITH_REINS) $(PYTHON) -m pytest --tb=short tests/repos $(PYTEST_FLAGS)

ON_BOTH_ENGINES := access audit durability hooks memory neighbours policy remote search server skills \
	subagents team_memory vm_life
.PHONY: test-postgres
test-postgres: $(BUILD)/reins packages-test
	REINS_TEST_STORE=postgres $(WITH_REINS) $(PYTHON) -m pytest -n 4 \
		$(ON_BOTH_ENGINES:%=tests/e2e/test_%.py) $(PYTEST_FLAGS)

.PHONY: test-containers packages-containers
test-containers: $(BUILD)/reins packages-test
	@$(MAKE) -s packages-containers
	REINS_DRIVERS=container,container-on-host $(WITH_REINS) $(PYTHON) -m pytest -n 4 \
		tests/e2e/test_conformance.py tests/containers $(PYTEST_FLAGS)

SCHEMATHESIS := $(BUILD)/schemathesis/bin/schemathesis
$(SCHEMATHESIS): | packages-lint
	$(PYTHON) -m venv $(BUILD)/schemathesis
	$(@D)/pip install -q 'schemathesis==4.32.5'

.PHONY: test-api
test-api: $(BUILD)/reins $(SCHEMATHESIS) packages-test
	$(WITH_REINS) SCHEMATHESIS=$(abspath $(SCHEMATHESIS)) $(PYTHON) -m pytest tests/api $(PYTEST_FLAGS)

$(BUILD)/mcp-%/installed: tests/mcp/%.txt | packages-test
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

.PHONY: test-mcp
test-mcp: $(BUILD)/reins $(BUILD)/mcp-current/installed $(BUILD)/mcp-older/installed
	$(WITH_REINS) $(PYTHON) -m pytest -n 4 tests/mcp $(PYTEST_FLAGS)

$(BUILD)/sdk/installed: tests/sdk/requirements.txt | packages-test
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

.PHONY: test-sdk
test-sdk: $(BUILD)/reins $(BUILD)/sdk/installed
	$(WITH_REINS) $(BUILD)/sdk/bin/python -m pytest tests/sdk $(PYTEST_FLAGS)

test-sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test

test-live: $(BUILD)/reins packages-test
	$(WITH_REINS) $(PYTHON) -m pytest -s tests/live

QEMU_IMAGE ?= $(BUILD)/qemu/debian.qcow2
$(QEMU_IMAGE): $(wildcard config/examples/qemu/*) | packages-qemu
	config/examples/qemu/build-image $@

test-qemu: $(BUILD)/reins $(QEMU_IMAGE) packages-test packages-qemu
	$(WITH_REINS) REINS_DRIVERS=qemu REINS_QEMU_IMAGE=$(abspath $(QEMU_IMAGE)) $(PYTHON) -m pytest \
		-n 2 tests/e2e/test_conformance.py tests/e2e/test_qemu.py $(PYTEST_FLAGS)

RUNS ?= 200
CLUSTER_JOBS ?= 100
chaos: $(BUILD)/reins packages-test
	$(WITH_REINS) $(PYTHON) -m tests.chaos.run --runs $(RUNS) $(if $(SEED),--seed $(SEED))
	$(WITH_REINS) $(PYTHON) -m tests.chaos.cluster --jobs $(CLUSTER_JOBS) $(if $(SEED),--seed $(SEED))

FUZZ_SECONDS ?= 20
fuzzers: $(FUZZERS)
fuzz: packages-test packages-lint
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' fuzzers
	$(PYTHON) -B -m tests.fuzz.run $(BUILD)/fuzz/tests/fuzz $(FUZZ_SECONDS)

bench: $(BUILD)/reins packages-test
	$(WITH_REINS) $(PYTHON) -m tests.bench.run $(ONLY)

MINUTES ?= 30
.PHONY: soak
soak: $(BUILD)/reins packages-test
	$(WITH_REINS) $(PYTHON) -m tests.bench.soak $(MINUTES)

.PHONY: bench-peers
bench-peers: $(BUILD)/dist/reins packages-test
	REINS_BINARY=$(abspath $<) $(PYTHON) -B -m tests.peers.run $(ONLY)

lint: $(BUILD)/guest packages-test packages-lint
	.ci/lint $(DIALECT) -DGUEST_PATH='"$(BUILD)/guest"'

format: packages-lint
	.ci/lint --fix

include packaging/packaging.mk
include tests/toolchains/toolchains.mk

-include $(wildcard $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(CLI_SOURCES) $(wildcard tests/*/*.c)))
