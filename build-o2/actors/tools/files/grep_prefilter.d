build-o2/actors/tools/files/grep_prefilter.o: \
 actors/tools/files/grep_prefilter.c actors/tools/files/grep_prefilter.h \
 actors/tools/files/grep_pattern.h base/error.h base/alloc.h \
 base/strlist.h base/buf.h overlay/tree.h base/json.h base/limits.h \
 overlay/blobs.h base/hash.h actors/tools/files/encoding.h base/clock.h
actors/tools/files/grep_prefilter.h:
actors/tools/files/grep_pattern.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/tree.h:
base/json.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
actors/tools/files/encoding.h:
base/clock.h:
