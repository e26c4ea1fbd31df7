build-o2/store/job/usage.o: store/job/usage.c store/job/usage.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h
store/job/usage.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
