#include "vm/box/box_toolchains.h"

const struct toolchain box_toolchains[] = {
    {.name = "system",
     .etc = "alternatives ld.so.cache ld.so.conf ld.so.conf.d ssl/certs ssl/openssl.cnf "
            "pki/tls/certs pki/ca-trust/extracted crypto-policies localtime timezone os-release "
            "debian_version terminfo mime.types services protocols magic perl php R texmf",
     .credentials = "credentials"},

    {.name = "Python",
     .caches = {{".cache/pip", .overrides = "$PIP_CACHE_DIR", .is_optional = true},
                {".cache/uv", .overrides = "$UV_CACHE_DIR"},
                {".local/share/uv/python", .overrides = "$UV_PYTHON_INSTALL_DIR"},
                {".conda/pkgs",
                 .overrides = "$CONDA_PKGS_DIRS $MAMBA_ROOT_PREFIX/pkgs $CONDA_EXE/../../pkgs",
                 .path_variables = "CONDA_PKGS_DIRS"}},
     .homes = "VIRTUAL_ENV CONDA_PREFIX",
     .passed_variables = "PYENV_VERSION CONDA_DEFAULT_ENV",
     /* uv cannot hard-link across the cache's mount, and would warn about it. */
     .set_variables = "UV_LINK_MODE=copy",
     .etc = "python3*",
     .credentials = "uv.toml condarc .mambarc conda-meta/state "
                    "conda-meta/history urls urls.txt"},

    {.name = "Node",
     .caches = {{".npm/_cacache",
                 .overrides = "$npm_config_cache/_cacache $NPM_CONFIG_CACHE/_cacache"},
                /* pnpm refuses a node_modules that came from a store at another path. */
                {".local/share/pnpm/store",
                 "$pnpm_config_store_dir $npm_config_store_dir $PNPM_HOME/store",
                 .path_variables = "pnpm_config_store_dir npm_config_store_dir"},
                {.path = ".cache/pnpm"},
                {".cache/yarn", .overrides = "$YARN_CACHE_FOLDER"},
                {".yarn/berry/cache", .overrides = "$YARN_GLOBAL_FOLDER/cache"},
                {".cache/node/corepack", .overrides = "$COREPACK_HOME"},
                {.path = ".cache/node-gyp"}},
     .programs = "$PNPM_HOME",
     .scripts = "$NVM_DIR/nvm.sh $NVM_DIR/nvm-exec $NVM_DIR/alias",
     .passed_variables = "NVM_DIR"},

    {.name = "Go",
     .caches = {{"go/pkg/mod", .overrides = "$GOMODCACHE $GOPATH/pkg/mod"},
                {"go/pkg/sumdb", .overrides = "$GOPATH/pkg/sumdb"},
                {".cache/go-build", .overrides = "$GOCACHE", .is_optional = true}},
     .homes = "GOROOT",
     .programs = "$GOBIN $GOPATH/bin ~/go/bin",
     .passed_variables = "GOFLAGS GOTOOLCHAIN GOPRIVATE GOEXPERIMENT CGO_ENABLED"},

    {.name = "Rust",
     .caches = {{".cargo/registry", .overrides = "$CARGO_HOME/registry"},
                {".cargo/git", .overrides = "$CARGO_HOME/git"}},
     .passed_variables = "RUSTUP_TOOLCHAIN RUSTFLAGS"},

    {.name = "Java",
     .caches = {{".m2/repository", .overrides = "$MAVEN_ARGS $MAVEN_OPTS",
                 .option = "-Dmaven.repo.local="},
                {".m2/wrapper", .overrides = "$MAVEN_USER_HOME/wrapper"},
                {".gradle/caches", .overrides = "$GRADLE_USER_HOME/caches"},
                {".gradle/wrapper", .overrides = "$GRADLE_USER_HOME/wrapper"},
                {".gradle/jdks", .overrides = "$GRADLE_USER_HOME/jdks"}},
     .homes = "JAVA_HOME MAVEN_HOME GRADLE_HOME",
     /* Maven records which mirror each file came from, and would reject the file without the
      * settings.xml that names that mirror. */
     .set_variables =
         "MAVEN_OPTS=-Daether.enhancedLocalRepository.trackingFilename=_box.repositories",
     .etc = "java java-* maven/m2.conf maven/logging groovy",
     .credentials = "settings.xml gradle.properties jmxremote.password"},

    {.name = "C and C++",
     .caches = {{".cache/ccache", .overrides = "$CCACHE_DIR", .is_optional = true},
                {".ccache", .is_optional = true},
                {".conan2/p", .overrides = "$CONAN_HOME/p"},
                {".conan2/profiles", .overrides = "$CONAN_HOME/profiles"},
                {".cache/vcpkg/archives", .overrides = "$VCPKG_DEFAULT_BINARY_CACHE"}},
     .passed_variables =
         "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH CMAKE_PREFIX_PATH",
     .etc = "ld-musl-*.path clang"},

    {.name = "browsers",
     .caches = {{".cache/ms-playwright", .overrides = "$PLAYWRIGHT_BROWSERS_PATH"},
                {".cache/puppeteer", .overrides = "$PUPPETEER_CACHE_DIR"},
                {".cache/selenium", .overrides = "$SE_CACHE_PATH"}},
     .passed_variables = "CHROME_BIN CHROME_PATH PUPPETEER_EXECUTABLE_PATH",
     .etc = "chromium.d chromium/master_preferences firefox-esr fonts"},
    {0}};

void box_toolchain_words(struct list *words, const char *list)
{
    list_split(words, list ? list : "", ' ');
}

void box_toolchain_credential_files(struct list *names)
{
    for (const struct toolchain *row = box_toolchains; row->name; row++)
        box_toolchain_words(names, row->credentials);
}
