build-o2/config/dummy_secret.o: config/dummy_secret.c \
 config/dummy_secret.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h config/url_host.h config/hosts.h
config/dummy_secret.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/url_host.h:
config/hosts.h:
