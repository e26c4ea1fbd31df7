#include "vm/box_toolchains.h"

const struct toolchain box_toolchains[] = {
    {.name = "system",
     .etc = "alternatives ld.so.cache ld.so.conf ld.so.conf.d ssl/certs ssl/openssl.cnf "
            "pki/tls/certs pki/ca-trust/extracted crypto-policies localtime timezone os-release "
            "debian_version terminfo mime.types services protocols magic perl php R texmf",
     .credentials = ".netrc .env credentials"},

    {.name = "Python",
     .caches = {{".cache/pip", "$PIP_CACHE_DIR", .is_optional = true},
                {".cache/uv", "$UV_CACHE_DIR"},
                {".local/share/uv/python", "$UV_PYTHON_INSTALL_DIR"},
                {".conda/pkgs", "$CONDA_PKGS_DIRS $MAMBA_ROOT_PREFIX/pkgs $CONDA_EXE/../../pkgs",
                 .named_in = "CONDA_PKGS_DIRS"}},
     .homes = "VIRTUAL_ENV CONDA_PREFIX",
     .passed = "PYENV_VERSION CONDA_DEFAULT_ENV",
     /* A hard link cannot leave the cache's mount, and uv would warn of that. */
     .set = "UV_LINK_MODE=copy",
     .etc = "python3*",
     .credentials = "pip.conf .pypirc uv.toml .condarc condarc .mambarc conda-meta/state "
                    "conda-meta/history urls urls.txt"},

    {.name = "Node",
     .caches = {{".npm/_cacache", "$npm_config_cache/_cacache $NPM_CONFIG_CACHE/_cacache"},
                /* pnpm refuses a node_modules that came from a store at another path. */
                {".local/share/pnpm/store",
                 "$pnpm_config_store_dir $npm_config_store_dir $PNPM_HOME/store",
                 .named_in = "pnpm_config_store_dir npm_config_store_dir"},
                {".cache/pnpm"},
                {".cache/yarn", "$YARN_CACHE_FOLDER"},
                {".yarn/berry/cache", "$YARN_GLOBAL_FOLDER/cache"},
                {".cache/node/corepack", "$COREPACK_HOME"},
                {".cache/node-gyp"}},
     .programs = "$PNPM_HOME",
     .scripts = "$NVM_DIR/nvm.sh $NVM_DIR/nvm-exec $NVM_DIR/alias",
     .passed = "NVM_DIR",
     .credentials = ".npmrc npmrc etc/npmrc lib/node_modules/npm/npmrc .yarnrc .yarnrc.yml"},

    {.name = "Go",
     .caches = {{"go/pkg/mod", "$GOMODCACHE $GOPATH/pkg/mod"},
                {"go/pkg/sumdb", "$GOPATH/pkg/sumdb"},
                {".cache/go-build", "$GOCACHE", .is_optional = true}},
     .homes = "GOROOT",
     .programs = "$GOBIN $GOPATH/bin ~/go/bin",
     .passed = "GOFLAGS GOTOOLCHAIN GOPRIVATE GOEXPERIMENT CGO_ENABLED"},

    {.name = "Rust",
     .caches = {{".cargo/registry", "$CARGO_HOME/registry"}, {".cargo/git", "$CARGO_HOME/git"}},
     .passed = "RUSTUP_TOOLCHAIN RUSTFLAGS",
     .credentials = "credentials.toml"},

    {.name = "Java",
     .caches = {{".m2/repository", "$MAVEN_ARGS $MAVEN_OPTS", .option = "-Dmaven.repo.local="},
                {".m2/wrapper", "$MAVEN_USER_HOME/wrapper"},
                {".gradle/caches", "$GRADLE_USER_HOME/caches"},
                {".gradle/wrapper", "$GRADLE_USER_HOME/wrapper"},
                {".gradle/jdks", "$GRADLE_USER_HOME/jdks"}},
     .homes = "JAVA_HOME MAVEN_HOME GRADLE_HOME",
     /* Maven notes the mirror that each file came from, and would refuse the file without the
      * settings.xml that names the mirror. */
     .set = "MAVEN_OPTS=-Daether.enhancedLocalRepository.trackingFilename=_box.repositories",
     .etc = "java java-* maven/m2.conf maven/logging groovy",
     .credentials = "settings.xml conf/settings.xml settings-security.xml gradle.properties"},

    {.name = "C and C++",
     .caches = {{".cache/ccache", "$CCACHE_DIR", .is_optional = true},
                {".ccache", .is_optional = true},
                {".conan2/p", "$CONAN_HOME/p"},
                {".conan2/profiles", "$CONAN_HOME/profiles"},
                {".cache/vcpkg/archives", "$VCPKG_DEFAULT_BINARY_CACHE"}},
     .passed = "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH CMAKE_PREFIX_PATH",
     .etc = "ld-musl-*.path clang"},

    {.name = "browsers",
     .caches = {{".cache/ms-playwright", "$PLAYWRIGHT_BROWSERS_PATH"},
                {".cache/puppeteer", "$PUPPETEER_CACHE_DIR"},
                {".cache/selenium", "$SE_CACHE_PATH"}},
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
