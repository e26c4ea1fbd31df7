build-o2/config/secret_scope.o: config/secret_scope.c \
 config/secret_scope.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/wildcard.h
config/secret_scope.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/wildcard.h:
