build-o2/actors/tools/sql/child.o: actors/tools/sql/child.c \
 actors/tools/sql/sql.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/file.h base/text.h
actors/tools/sql/sql.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/file.h:
base/text.h:
