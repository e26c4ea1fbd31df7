build-o2/base/json.o: base/json.c base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/text.h
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
