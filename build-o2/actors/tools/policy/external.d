build-o2/actors/tools/policy/external.o: actors/tools/policy/external.c \
 actors/tools/policy/external.h base/json.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h base/spawner.h base/text.h
actors/tools/policy/external.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
base/text.h:
