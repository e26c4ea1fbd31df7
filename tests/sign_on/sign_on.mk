# Sign-on in Chromium, through a real Gitea and through oidc-provider-mock.
$(BUILD)/oidc/installed: tests/sign_on/requirements.txt | packages-test
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	@touch $@

.PHONY: test-sign-on
test-sign-on: $(BUILD)/reins $(GITEA) $(BUILD)/oidc/installed packages-test
	$(WITH_REINS) REINS_GITEA=$(abspath $(GITEA)) \
		REINS_OIDC_MOCK=$(abspath $(BUILD)/oidc/bin/oidc-provider-mock) \
		$(PYTHON) -m pytest tests/sign_on $(PYTEST_FLAGS)
