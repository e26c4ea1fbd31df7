build-o2/base/schema.o: base/schema.c base/schema.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/text.h
base/schema.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
