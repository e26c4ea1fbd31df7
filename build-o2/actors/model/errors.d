build-o2/actors/model/errors.o: actors/model/errors.c \
 actors/model/errors.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h
actors/model/errors.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
