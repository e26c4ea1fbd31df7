#include "vm/box/box_toolchains.h"

const struct toolchain box_toolchains[] = {
    {.name = "system",
     .etc = "alternatives ld.so.cache ld.so.conf ld.so.conf.d ssl/certs ssl/openssl.cnf "
            "pki/tls/certs pki/ca-trust/extracted crypto-policies localtime timezone os-release "
            "debian_version terminfo mime.types services protocols magic perl php R texmf",
     .credentials = "credentials"},

    {.name = "Python",
     .caches = {{".cache/pip", .moved_by = "$PIP_CACHE_DIR", .is_optional = true},
                {".cache/uv", .moved_by = "$UV_CACHE_DIR"},
                {".local/share/uv/python", .moved_by = "$UV_PYTHON_INSTALL_DIR"},
                {".conda/pkgs",
                 .moved_by = "$CONDA_PKGS_DIRS $MAMBA_ROOT_PREFIX/pkgs $CONDA_EXE/../../pkgs",
                 .named_in = "CONDA_PKGS_DIRS"}},
     .homes = "VIRTUAL_ENV CONDA_PREFIX",
     .passed = "PYENV_VERSION CONDA_DEFAULT_ENV",
     /* A hard link cannot leave the cache's mount, and uv would warn of that. */
     .set = "UV_LINK_MODE=copy",
     .etc = "python3*",
     .credentials = "uv.toml condarc .mambarc conda-meta/state "
                    "conda-meta/history urls urls.txt"},

    {.name = "Node",
     .caches = {{".npm/_cacache",
                 .moved_by = "$npm_config_cache/_cacache $NPM_CONFIG_CACHE/_cacache"},
                /* pnpm refuses a node_modules that came from a store at another path. */
                {".local/share/pnpm/store",
                 "$pnpm_config_store_dir $npm_config_store_dir $PNPM_HOME/store",
                 .named_in = "pnpm_config_store_dir npm_config_store_dir"},
                {.place = ".cache/pnpm"},
                {".cache/yarn", .moved_by = "$YARN_CACHE_FOLDER"},
                {".yarn/berry/cache", .moved_by = "$YARN_GLOBAL_FOLDER/cache"},
                {".cache/node/corepack", .moved_by = "$COREPACK_HOME"},
                {.place = ".cache/node-gyp"}},
     .programs = "$PNPM_HOME",
     .scripts = "$NVM_DIR/nvm.sh $NVM_DIR/nvm-exec $NVM_DIR/alias",
     .passed = "NVM_DIR"},

    {.name = "Go",
     .caches = {{"go/pkg/mod", .moved_by = "$GOMODCACHE $GOPATH/pkg/mod"},
                {"go/pkg/sumdb", .moved_by = "$GOPATH/pkg/sumdb"},
                {".cache/go-build", .moved_by = "$GOCACHE", .is_optional = true}},
     .homes = "GOROOT",
     .programs = "$GOBIN $GOPATH/bin ~/go/bin",
     .passed = "GOFLAGS GOTOOLCHAIN GOPRIVATE GOEXPERIMENT CGO_ENABLED"},

    {.name = "Rust",
     .caches = {{".cargo/registry", .moved_by = "$CARGO_HOME/registry"},
                {".cargo/git", .moved_by = "$CARGO_HOME/git"}},
     .passed = "RUSTUP_TOOLCHAIN RUSTFLAGS"},

    {.name = "Java",
     .caches = {{".m2/repository", .moved_by = "$MAVEN_ARGS $MAVEN_OPTS",
                 .option = "-Dmaven.repo.local="},
                {".m2/wrapper", .moved_by = "$MAVEN_USER_HOME/wrapper"},
                {".gradle/caches", .moved_by = "$GRADLE_USER_HOME/caches"},
                {".gradle/wrapper", .moved_by = "$GRADLE_USER_HOME/wrapper"},
                {".gradle/jdks", .moved_by = "$GRADLE_USER_HOME/jdks"}},
     .homes = "JAVA_HOME MAVEN_HOME GRADLE_HOME",
     /* Maven notes the mirror that each file came from, and would refuse the file without the
      * settings.xml that names the mirror. */
     .set = "MAVEN_OPTS=-Daether.enhancedLocalRepository.trackingFilename=_box.repositories",
     .etc = "java java-* maven/m2.conf maven/logging groovy",
     .credentials = "settings.xml gradle.properties jmxremote.password"},

    {.name = "C and C++",
     .caches = {{".cache/ccache", .moved_by = "$CCACHE_DIR", .is_optional = true},
                {".ccache", .is_optional = true},
                {".conan2/p", .moved_by = "$CONAN_HOME/p"},
                {".conan2/profiles", .moved_by = "$CONAN_HOME/profiles"},
                {".cache/vcpkg/archives", .moved_by = "$VCPKG_DEFAULT_BINARY_CACHE"}},
     .passed = "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH CMAKE_PREFIX_PATH",
     .etc = "ld-musl-*.path clang"},

    {.name = "browsers",
     .caches = {{".cache/ms-playwright", .moved_by = "$PLAYWRIGHT_BROWSERS_PATH"},
                {".cache/puppeteer", .moved_by = "$PUPPETEER_CACHE_DIR"},
                {".cache/selenium", .moved_by = "$SE_CACHE_PATH"}},
     .passed = "CHROME_BIN CHROME_PATH PUPPETEER_EXECUTABLE_PATH",
     .etc = "chromium.d chromium/master_preferences firefox-esr fonts"},
    {0}};

void box_toolchain_words(struct list *words, const char *list)
{
    list_split(words, list ? list : "", ' ');
}

void box_credential_files(struct list *names)
{
    for (const struct toolchain *row = box_toolchains; row->name; row++)
        box_toolchain_words(names, row->credentials);
}
