# The real Gitea, and stand-ins for the other forges.
GITEA_VERSION := 1.25.5
GITEA := $(BUILD)/gitea/bin/gitea

$(GITEA):
	micromamba create -q -y -p $(abspath $(BUILD)/gitea) -c conda-forge gitea=$(GITEA_VERSION)

$(BUILD)/tests/forge/call: $(BUILD)/tests/forge/call.o $(BUILD)/libreins.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CXX_LIBS) $(LIBS) -o $@

$(BUILD)/forge/installed: tests/forge/requirements.txt | packages-test
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

# The last step reads what the stand-ins have recorded. It checks more if GITLAB_OPENAPI or
# GITHUB_GRAPHQL names a description.
WITH_TRAFFIC = REINS_FORGE_TRAFFIC=$(abspath $(BUILD)/forge/traffic)

.PHONY: test-forge
test-forge: $(BUILD)/reins $(BUILD)/tests/forge/call $(GITEA) $(BUILD)/forge/installed packages-test
	@rm -f $(BUILD)/forge/traffic
	$(WITH_REINS) $(WITH_TRAFFIC) REINS_GITEA=$(abspath $(GITEA)) $(PYTHON) -m pytest -n 2 \
		tests/forge $(PYTEST_FLAGS)
	$(WITH_REINS) $(WITH_TRAFFIC) $(BUILD)/forge/bin/python -m pytest \
		tests/forge/check_descriptions.py
