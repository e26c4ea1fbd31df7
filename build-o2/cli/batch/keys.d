build-o2/cli/batch/keys.o: cli/batch/keys.c cli/batch/keys.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/text.h
cli/batch/keys.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
