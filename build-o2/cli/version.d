build-o2/cli/version.o: cli/version.c cli/version.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/version.h
cli/version.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/version.h:
