build-o2/config/url_host.o: config/url_host.c config/url_host.h \
 config/hosts.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h
config/url_host.h:
config/hosts.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
