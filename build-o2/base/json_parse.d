build-o2/base/json_parse.o: base/json_parse.c base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/text.h
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
