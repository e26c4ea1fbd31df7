build-o2/actors/tools/files/encoding.o: actors/tools/files/encoding.c \
 actors/tools/files/encoding.h base/buf.h base/alloc.h base/error.h \
 actors/tools/files/line_endings.h base/map.h base/text.h base/strlist.h
actors/tools/files/encoding.h:
base/buf.h:
base/alloc.h:
base/error.h:
actors/tools/files/line_endings.h:
base/map.h:
base/text.h:
base/strlist.h:
