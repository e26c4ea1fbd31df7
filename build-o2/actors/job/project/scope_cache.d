build-o2/actors/job/project/scope_cache.o: \
 actors/job/project/scope_cache.c actors/job/project/scope_cache.h \
 config/job_spec.h base/json.h base/error.h base/alloc.h base/strlist.h \
 base/buf.h overlay/snapshot.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h base/file.h \
 base/log.h overlay/fields.h store/memory/scope.h
actors/job/project/scope_cache.h:
config/job_spec.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
overlay/snapshot.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/file.h:
base/log.h:
overlay/fields.h:
store/memory/scope.h:
