# `make dist`: one binary that needs only glibc. README.md in this folder describes it.
DIST := $(BUILD)/dist
DIST_CFLAGS := -O2 -fPIE -ffunction-sections -fdata-sections -fstack-protector-strong \
	-fstack-clash-protection -D_FORTIFY_SOURCE=2
# Packed relocations leave fewer pages to read at startup.
DIST_LDFLAGS := -pie -Wl,--gc-sections,-O1,-z,relro,-z,now,-z,noexecstack,-z,pack-relative-relocs
DIST_LDFLAGS += -Wl,--wrap=gnutls_global_init,--wrap=gnutls_global_deinit,--wrap=MHD_start_daemon

DIST_SOURCES := $(shell awk '/^[a-z]/ { print $$1 }' packaging/dist/sources.txt)
DIST_BUILT := $(DIST_SOURCES:%=$(DIST)/sources/%/built)
OUR_ARCHIVES := $(patsubst %,$(DIST)/prefix/lib/lib%.a,curl ssh2 zip cjson git2 gnutls pq \
	pgcommon_shlib pgport_shlib wslay)
DEBIAN_ARCHIVES = $(patsubst %,/usr/lib/$(shell $(CC) -print-multiarch)/lib%.a,ev sqlite3 pcre2-8 \
	microhttpd http_parser ssl crypto nghttp2 z bz2 zstd brotlidec brotlicommon hogweed nettle gmp \
	cmark yaml tasn1 png16 jpeg gif webpdemux webp exif edit tinfo bsd md)
WEB_PACKAGES = $(NODE_MODULES)/prismjs/package.json $(NODE_MODULES)/xterm/lib/addons/fit/fit.js

.PHONY: dist packages-dist
dist: $(DIST)/reins $(DIST)/components $(DIST)/NOTICES

$(DIST)/apt/updated: packaging/dist/sources.txt | packages-dist
	packaging/dist/source-apt $(@D) update
	@touch $@

$(DIST)/sources/%/built: $(DIST)/apt/updated packaging/dist/build-library
	packaging/dist/fetch-source $(DIST)/apt $* $(@D)
	@CFLAGS='$(DIST_CFLAGS)' packaging/dist/build-library $* $(@D)/tree $(DIST)/prefix
	@touch $@

$(DIST)/late_gnutls.o: packaging/dist/late_gnutls.c $(DIST)/sources/gnutls28/built
	$(CC) $(DIALECT) $(WARNINGS) -I$(DIST)/prefix/include $(DIST_CFLAGS) -c $< -o $@

# These settings make the ordinary build rules produce the static binary, in a separate folder.
DIST_SETTINGS = --no-print-directory BUILD=$(DIST)/objects CPPFLAGS='-I$(DIST)/prefix/include' \
	CFLAGS='$(DIST_CFLAGS) -g -ffile-prefix-map=$(CURDIR)=.' LDFLAGS='$(DIST_LDFLAGS)' \
	ARCHIVES='$(DIST)/late_gnutls.o $(OUR_ARCHIVES) $(DEBIAN_ARCHIVES)' \
	LIBS='-Wl,--start-group $$(ARCHIVES) -Wl,--end-group -lm -pthread'

$(DIST)/objects/reins: $(DIST_BUILT) $(DIST)/late_gnutls.o FORCE
	@$(MAKE) $(DIST_SETTINGS) $@

$(BUILD)/reins: .EXTRA_PREREQS = $(ARCHIVES)

$(DIST)/reins: $(DIST)/objects/reins
	strip -R .comment -o $@.new $<
	@mv $@.new $@

# The compiler's own code and the guests' C libraries are in the binary too.
archives_of = $(foreach name,$(2),$(shell $(1) -print-file-name=$(name)))
RUNTIME_ARCHIVES = $(call archives_of,$(CC),libc_nonshared.a libgcc.a libstdc++.a libabsl_time.a) \
	$(wildcard /usr/lib/*-linux-musl/libc.a) \
	$(if $(HAS_ARM64_CC),$(call archives_of,$(ARM64_CC),libc.a libgcc.a))

$(DIST)/components: $(DIST)/objects/reins packaging/dist/components
	@packaging/dist/components $(DIST)/sources $(DEBIAN_ARCHIVES) $(RUNTIME_ARCHIVES) \
		$(WEB_PACKAGES) /usr/include/toml++/toml.h $(LLHTTP_SOURCE)/llhttp.c >$@

$(DIST)/NOTICES: $(DIST)/components $(wildcard packaging/dist/notices*) LICENSE
	packaging/dist/notices $< >$@

.PHONY: FORCE
