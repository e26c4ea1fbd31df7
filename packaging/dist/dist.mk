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
	cmark yaml tasn1 png16 jpeg gif webpdemux webp exif edit tinfo bsd md protobuf-nanopb)
WEB_PACKAGES = $(NODE_MODULES)/prismjs/package.json $(NODE_MODULES)/xterm/lib/addons/fit/fit.js

.PHONY: dist packages-dist
dist: $(DIST)/reins $(DIST)/components $(DIST)/NOTICES

# Ends a recipe that wrote $@.new. An unchanged file keeps its date, so nothing is rebuilt.
REPLACE_IF_CHANGED = if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# Every build asks Debian for updates. UPDATES=no builds with what this machine already has.
WANTS_UPDATES := $(filter-out no,$(or $(UPDATES),yes))
$(DIST)/apt/updated: packaging/dist/sources.txt $(if $(WANTS_UPDATES),FORCE) | packages-dist
	packaging/dist/source-apt $(@D) update
	$(if $(WANTS_UPDATES),@packaging/dist/update-packages $(@D) $(PACKAGED_FILES))
	@touch $@

$(DIST)/versions/%: $(DIST)/apt/updated
	@mkdir -p $(@D)
	@packaging/dist/newest-source $(DIST)/apt $* >$@.new
	@$(REPLACE_IF_CHANGED)

$(DIST)/sources/%/built: $(DIST)/versions/% packaging/dist/build-library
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

# The files of a new package keep their old dates, so make cannot tell which objects are affected.
$(DIST)/objects/started: $(DIST)/components
	@rm -rf $(@D)
	@mkdir $(@D)
	@touch $@

$(DIST)/objects/reins: $(DIST)/objects/started $(DIST_BUILT) $(DIST)/late_gnutls.o FORCE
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
PACKAGED_FILES = $(DEBIAN_ARCHIVES) $(RUNTIME_ARCHIVES) $(WEB_PACKAGES) /usr/include/toml++/toml.h \
	$(JOSE_ARCHIVES) \
	$(LLHTTP_SOURCE)/llhttp.c

$(DIST)/components: $(DIST_BUILT) FORCE
	@packaging/dist/components $(DIST)/sources $(PACKAGED_FILES) >$@.new
	@$(REPLACE_IF_CHANGED)

$(DIST)/NOTICES: $(DIST)/components $(wildcard packaging/dist/notices*) LICENSE
	packaging/dist/notices $< >$@

.PHONY: FORCE
