build-o2/store/inbox_type.o: store/inbox_type.c store/inbox_type.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h
store/inbox_type.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
