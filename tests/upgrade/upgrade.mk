# Upgrades from each release, which is built from this repository's history.
RELEASES ?= a3bb1c5
RELEASE_BINARIES = $(RELEASES:%=$(BUILD)/releases/%/build/reins)

# Each release installs its own build packages.
$(BUILD)/releases/%/build/reins:
	mkdir -p $(BUILD)/releases/$*
	git archive -o $(abspath $(BUILD))/releases/$*.tar $*
	tar -x -f $(BUILD)/releases/$*.tar -C $(BUILD)/releases/$*
	$(MAKE) -C $(BUILD)/releases/$* BUILD=build CFLAGS=-O0 WERROR= ARM64_CC= build/reins

.PHONY: test-upgrade
test-upgrade: $(BUILD)/reins $(RELEASE_BINARIES) packages-test
	$(WITH_REINS) REINS_RELEASES='$(abspath $(RELEASE_BINARIES))' $(PYTHON) -m pytest -n 2 \
		tests/upgrade $(PYTEST_FLAGS)
