build-o2/config/secret.o: config/secret.c base/file.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/spawner.h base/text.h \
 config/config.h base/json.h
base/file.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
base/text.h:
config/config.h:
base/json.h:
