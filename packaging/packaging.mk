# Targets that install and package reins, and their tests.
include packaging/dist/dist.mk

.PHONY: docs install uninstall deb image test-dist test-install test-image test-apparmor test-systemd

docs: $(BUILD)/reins
	$(PYTHON) -B packaging/manual/reference.py $< docs/reference

install: $(BUILD)/reins
	packaging/install-files $< $(DESTDIR)$(PREFIX)

uninstall:
	rm -rf $(addprefix $(DESTDIR)$(PREFIX)/,bin/reins share/reins share/doc/reins \
		share/man/man1/reins.1 share/bash-completion/completions/reins share/zsh/site-functions/_reins)

deb: dist
	packaging/deb/build $(DIST)

# Both are built anew each time, to take Debian's updates.
image: $(DIST)/image-reins.tar $(DIST)/image-postgres.tar

$(DIST)/image-reins.tar: deb packages-image
	packaging/image/build reins $(DIST) $(IMAGE_PACKAGES)

$(DIST)/image-postgres.tar: deb packages-image
	packaging/image/build postgres $(DIST)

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

# Docker is only unpacked, since installing it would start an engine for the whole machine.
DOCKER := $(BUILD)/docker
$(DOCKER)/installed:
	mkdir -p $(@D)
	cd $(@D) && apt-get -qq download docker.io containerd
	for package in $(@D)/*.deb; do dpkg-deb -x $$package $(@D) && rm $$package || exit; done
	micromamba create -q -y -p $(abspath $(@D))/compose -c conda-forge docker-compose=5.5.1
	@touch $@

test-image: image $(DOCKER)/installed
	@for group in test containers compose; do .ci/install-packages $$group || exit; done
	$(WITH_DIST) REINS_DOCKER=$(abspath $(DOCKER)) $(PYTHON) -m pytest tests/image \
		--ignore tests/image/test_apparmor.py $(PYTEST_FLAGS)

test-apparmor: $(DIST)/image-reins.tar
	@for group in test qemu; do .ci/install-packages $$group || exit; done
	$(WITH_DIST) $(PYTHON) -m pytest tests/image/test_apparmor.py $(PYTEST_FLAGS)

test-systemd: deb
	@for group in test install qemu; do .ci/install-packages $$group || exit; done
	$(WITH_DIST) $(PYTHON) -m pytest tests/install/test_systemd.py $(PYTEST_FLAGS)
