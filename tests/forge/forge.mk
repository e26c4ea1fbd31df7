# The real Gitea, and stand-ins for the other forges.
GITEA_VERSION := 1.25.5
GITEA := $(BUILD)/gitea/bin/gitea

$(GITEA):
	micromamba create -q -y -p $(abspath $(BUILD)/gitea) -c conda-forge gitea=$(GITEA_VERSION)

$(BUILD)/tests/forge/call: $(BUILD)/tests/forge/call.o $(BUILD)/libreins.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CXX_LIBS) $(LIBS) -o $@

.PHONY: test-forge
test-forge: $(BUILD)/reins $(BUILD)/tests/forge/call $(GITEA) packages-test
	$(WITH_REINS) REINS_GITEA=$(abspath $(GITEA)) $(PYTHON) -m pytest -n 2 tests/forge \
		$(PYTEST_FLAGS)
