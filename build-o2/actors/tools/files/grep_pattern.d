build-o2/actors/tools/files/grep_pattern.o: \
 actors/tools/files/grep_pattern.c actors/tools/files/grep_pattern.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/text.h
actors/tools/files/grep_pattern.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/text.h:
