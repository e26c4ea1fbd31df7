build-o2/base/log.o: base/log.c base/log.h base/error.h base/alloc.h \
 base/json.h base/strlist.h base/buf.h base/text.h base/visible.h
base/log.h:
base/error.h:
base/alloc.h:
base/json.h:
base/strlist.h:
base/buf.h:
base/text.h:
base/visible.h:
