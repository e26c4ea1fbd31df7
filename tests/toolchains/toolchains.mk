# Real toolchains in the local box. Debian has neither uv nor pnpm.
TOOLCHAINS_ENV := $(BUILD)/toolchains

$(TOOLCHAINS_ENV)/bin/uv:
	micromamba create -q -y -p $(abspath $(TOOLCHAINS_ENV)) -c conda-forge uv pnpm

.PHONY: test-toolchains
test-toolchains: $(BUILD)/reins $(TOOLCHAINS_ENV)/bin/uv packages-test
	@.ci/install-packages toolchains
	$(WITH_REINS) REINS_TOOLCHAINS=$(abspath $(TOOLCHAINS_ENV)) $(PYTHON) -m pytest -n 2 \
		tests/toolchains $(PYTEST_FLAGS)
