build-o2/overlay/git/history_scan.o: overlay/git/history_scan.c \
 overlay/git/history_scan.h base/map.h base/alloc.h \
 overlay/git/history_pack.h overlay/git/run.h base/json.h base/error.h \
 base/strlist.h base/buf.h base/spawner.h overlay/tree.h base/limits.h \
 overlay/blobs.h base/hash.h overlay/withhold.h base/ignore.h \
 base/credential_files.h base/file.h base/log.h
overlay/git/history_scan.h:
base/map.h:
base/alloc.h:
overlay/git/history_pack.h:
overlay/git/run.h:
base/json.h:
base/error.h:
base/strlist.h:
base/buf.h:
base/spawner.h:
overlay/tree.h:
base/limits.h:
overlay/blobs.h:
base/hash.h:
overlay/withhold.h:
base/ignore.h:
base/credential_files.h:
base/file.h:
base/log.h:
