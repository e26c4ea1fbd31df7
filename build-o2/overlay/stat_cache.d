build-o2/overlay/stat_cache.o: overlay/stat_cache.c overlay/stat_cache.h \
 overlay/stamp.h base/clock.h overlay/tree.h base/json.h base/error.h \
 base/alloc.h base/strlist.h base/buf.h base/limits.h overlay/blobs.h \
 base/hash.h base/file.h base/log.h
overlay/stat_cache.h:
overlay/stamp.h:
base/clock.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
base/file.h:
base/log.h:
