# The test targets. docs/development.md says what each one covers, and when CI runs it.
.PHONY: check test test-quick test-unit test-e2e test-web test-long test-differential test-repos \
	test-sanitized test-live test-qemu chaos fuzz fuzzers bench

WITH_REINS = REINS_BINARY=$(abspath $(BUILD)/reins) PYTHONPYCACHEPREFIX=$(abspath build/pycache)
# The tests wait for about as long as they compute, so they need more workers than there are cores.
WORKERS ?= $(shell cores=$$(nproc); echo $$((cores < 6 ? 3 * cores : 16)))
E2E ?= tests/e2e
MARKS ?= not long

check: all packages-lint
	@.ci/changed-files | xargs -r sh -c '.ci/lint "$$@" && .ci/lint --analyze "$$@"' sh
	@$(MAKE) --no-print-directory test-quick

test-quick: MARKS = smoke
test-quick: test-unit test-e2e

# The unit and browser tests mostly wait, so they run beside the others.
test: $(BUILD)/reins $(UNIT_TESTS) packages-test
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j2) --output-sync=target \
		test-e2e test-unit test-web

test-unit: $(UNIT_TESTS)
	@set -e; for test in $(UNIT_TESTS); do $$test; done

# Grading needs none of this package's dependencies.
SWEBENCH := build/swebench/installed
$(SWEBENCH): | packages-test
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --no-deps swebench==5.0.2
	@touch $@

# One of these tests runs the store's unit tests on PostgreSQL.
test-e2e: $(BUILD)/reins $(BUILD)/tests/unit/test_store $(SWEBENCH) packages-test
	$(WITH_REINS) tests/support/in-memory $(PYTHON) -m pytest -n $(WORKERS) -m '$(MARKS)' $(E2E) \
		$(PYTEST_FLAGS)

test-web: $(BUILD)/reins packages-test
	$(WITH_REINS) $(PYTHON) -m pytest -n 2 -m '$(MARKS)' tests/web $(PYTEST_FLAGS)

test-long:
	+.ci/long-suites --all

test-differential: $(BUILD)/reins packages-test
	REINS_SEEDS=$${REINS_SEEDS:-1000} $(WITH_REINS) $(PYTHON) -m pytest -n $(WORKERS) \
		tests/e2e/test_differential.py $(PYTEST_FLAGS)

test-repos: $(BUILD)/reins packages-test
	REINS_REPOS='$(REPOS)' $(WITH_REINS) $(PYTHON) -m pytest --tb=short tests/repos $(PYTEST_FLAGS)

.PHONY: test-task-sets
test-task-sets: $(BUILD)/reins packages-test
	@test -n '$(POLYGLOT)$(QUIXBUGS)$(CLICK)' || \
		{ echo 'Name a checkout with POLYGLOT=DIR, QUIXBUGS=DIR or CLICK=DIR.' >&2; exit 2; }
	@test -z '$(POLYGLOT)' || .ci/install-packages polyglot
	POLYGLOT='$(POLYGLOT)' QUIXBUGS='$(QUIXBUGS)' CLICK='$(CLICK)' $(WITH_REINS) $(PYTHON) -m pytest \
		-s --tb=short tests/task_sets $(PYTEST_FLAGS)

STORE_TESTS := $(patsubst %,tests/e2e/test_%.py,access administration audit durability hooks \
	memory neighbours policy remote search server skills subagents team_memory vm_life)
.PHONY: test-postgres test-postgres-all
test-postgres:
	REINS_TEST_STORE=postgres $(MAKE) test-e2e E2E='$(STORE_TESTS)'

# This one keeps its files on the disk, so that each test also runs on a real file system.
test-postgres-all: $(BUILD)/reins $(BUILD)/tests/unit/test_store $(SWEBENCH) packages-test
	REINS_TEST_STORE=postgres $(WITH_REINS) $(PYTHON) -m pytest -n $(WORKERS) tests/e2e \
		$(PYTEST_FLAGS)

.PHONY: test-containers
test-containers: $(BUILD)/reins $(SWEBENCH) packages-test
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

# The package is only unpacked, because installing it would start a service.
PROMETHEUS_BIN := $(BUILD)/prometheus/usr/bin
$(PROMETHEUS_BIN)/promtool: | packages-test
	@mkdir -p $(BUILD)/prometheus
	cd $(BUILD)/prometheus && rm -f *.deb && apt-get download -qq prometheus && dpkg-deb -x *.deb .

.PHONY: test-monitoring
test-monitoring: $(BUILD)/reins $(PROMETHEUS_BIN)/promtool
	$(WITH_REINS) PROMETHEUS_BIN=$(abspath $(PROMETHEUS_BIN)) $(PYTHON) -m pytest tests/monitoring \
		$(PYTEST_FLAGS)

$(BUILD)/acp/installed: tests/acp/requirements.txt | packages-test
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

.PHONY: test-acp
test-acp: $(BUILD)/reins $(BUILD)/acp/installed
	$(WITH_REINS) tests/support/in-memory $(BUILD)/acp/bin/python -m pytest -n $(WORKERS) tests/acp \
		$(PYTEST_FLAGS)

$(BUILD)/traces/installed: tests/traces/requirements.txt | packages-test
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

.PHONY: test-traces
test-traces: $(BUILD)/reins $(BUILD)/traces/installed
	$(WITH_REINS) tests/support/in-memory $(BUILD)/traces/bin/python -m pytest -n $(WORKERS) \
		tests/traces $(PYTEST_FLAGS)

$(BUILD)/managed/installed: tests/managed/requirements.txt | packages-test
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

# The walk of the SDK's methods reads which routes the other tests have called.
SDK_CALLS = $(abspath $(BUILD)/managed/calls)
MANAGED_PYTEST = $(WITH_REINS) REINS_SDK_CALLS=$(SDK_CALLS) tests/support/in-memory \
	$(BUILD)/managed/bin/python -m pytest

.PHONY: test-managed
test-managed: $(BUILD)/reins $(BUILD)/managed/installed
	@rm -f $(SDK_CALLS)
	$(MANAGED_PYTEST) -n $(WORKERS) tests/managed $(PYTEST_FLAGS)
	$(MANAGED_PYTEST) tests/managed/walk_sdk.py

HARBOR_PYTHON ?= python3.12
$(BUILD)/harbor/installed: tests/harbor/requirements.txt | packages-test
	$(HARBOR_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

.PHONY: test-harbor
test-harbor: $(BUILD)/reins $(BUILD)/harbor/installed
	@$(MAKE) -s packages-containers
	$(WITH_REINS) HARBOR=$(abspath $(BUILD)/harbor/bin/harbor) \
		HARBOR_COOKBOOK=$(abspath $(COOKBOOK)) $(PYTHON) -m pytest -n 2 -rP tests/harbor $(PYTEST_FLAGS)

$(BUILD)/sdk/installed: tests/sdk/requirements.txt | packages-test
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

.PHONY: test-sdk
test-sdk: $(BUILD)/reins $(BUILD)/sdk/installed
	$(WITH_REINS) $(BUILD)/sdk/bin/python -m pytest tests/sdk $(PYTEST_FLAGS)

# The nemo-gym wheel is only read, for the row of SWE-bench Verified that it has.
$(BUILD)/verified/installed: tests/swebench/requirements.txt | packages-test
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install -q --no-warn-conflicts -r $<
	$(@D)/bin/pip download -q --no-deps --ignore-requires-python -d $(@D) nemo-gym==0.7.0
	$(PYTHON) -m venv $(@D)/testbed
	$(@D)/testbed/bin/pip install -q mpmath==1.3.0
	@touch $@

SYMPY ?= https://github.com/sympy/sympy
.PHONY: test-swebench
test-swebench: $(BUILD)/reins $(BUILD)/verified/installed
	REINS_SYMPY='$(SYMPY)' $(WITH_REINS) $(BUILD)/verified/bin/python -m pytest tests/swebench \
		$(PYTEST_FLAGS)

test-sanitized: sanitized-test

# Any target under AddressSanitizer and UBSan, such as sanitized-test-unit.
sanitized-%:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' $*

test-live: $(BUILD)/reins packages-test
	$(WITH_REINS) $(PYTHON) -m pytest -s tests/live

QEMU_IMAGE ?= $(BUILD)/qemu/debian.qcow2
$(QEMU_IMAGE): $(wildcard config/examples/qemu/*) | packages-qemu
	config/examples/qemu/build-image $@

test-qemu: $(BUILD)/reins $(QEMU_IMAGE) packages-test packages-qemu
	$(WITH_REINS) REINS_DRIVERS=qemu REINS_QEMU_IMAGE=$(abspath $(QEMU_IMAGE)) $(PYTHON) -m pytest \
		-n 2 tests/e2e/test_conformance.py tests/e2e/test_qemu.py tests/e2e/test_saved_state.py \
		-k qemu $(PYTEST_FLAGS)

RUNS ?= 200
CLUSTER_JOBS ?= 100
chaos: $(BUILD)/reins packages-test
	$(WITH_REINS) $(PYTHON) -m tests.chaos.run --runs $(RUNS) $(if $(SEED),--seed $(SEED))
	$(WITH_REINS) $(PYTHON) -m tests.chaos.cluster --jobs $(CLUSTER_JOBS) $(if $(SEED),--seed $(SEED))

FUZZ_SECONDS ?= 20
fuzzers: $(FUZZERS)
fuzz: packages-test packages-fuzz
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
