build-o2/actors/job/project/outside_files_store.o: \
 actors/job/project/outside_files_store.c \
 actors/job/project/outside_files.h overlay/snapshot.h overlay/tree.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 base/limits.h overlay/blobs.h base/hash.h overlay/withhold.h \
 base/ignore.h base/path.h config/secret_cache.h config/config.h
actors/job/project/outside_files.h:
overlay/snapshot.h:
overlay/tree.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/path.h:
config/secret_cache.h:
config/config.h:
