# Targets that install and package reins, and their tests.
include packaging/dist/dist.mk

.PHONY: docs install uninstall deb test-dist test-install test-systemd

docs: $(BUILD)/reins
	$(PYTHON) -B packaging/manual/reference.py $< docs/reference

install: $(BUILD)/reins
	packaging/install-files $< $(DESTDIR)$(PREFIX)

uninstall:
	rm -rf $(addprefix $(DESTDIR)$(PREFIX)/,bin/reins share/reins share/doc/reins \
		share/man/man1/reins.1 share/bash-completion/completions/reins share/zsh/site-functions/_reins)

deb: dist
	packaging/deb/build $(DIST)

WITH_DIST = REINS_BINARY=$(abspath $(DIST)/reins) PYTHONDONTWRITEBYTECODE=1

test-dist: dist
	@$(MAKE) $(DIST_SETTINGS) $(DIST)/objects/tests/unit/test_store
	$(WITH_DIST) $(PYTHON) -m pytest -n 4 tests/e2e $(PYTEST_FLAGS)

# The packages are installed one group after another, since apt takes a lock.
test-install: deb
	@for group in test install; do .ci/install-packages $$group || exit; done
	$(WITH_DIST) $(PYTHON) -m pytest -n 2 tests/install tests/e2e/test_libraries.py \
		tests/e2e/test_ssh.py tests/e2e/test_server.py --ignore tests/install/test_systemd.py \
		$(PYTEST_FLAGS)

test-systemd: deb
	@for group in test install qemu; do .ci/install-packages $$group || exit; done
	$(WITH_DIST) $(PYTHON) -m pytest tests/install/test_systemd.py $(PYTEST_FLAGS)
