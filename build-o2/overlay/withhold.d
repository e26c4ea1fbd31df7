build-o2/overlay/withhold.o: overlay/withhold.c overlay/withhold.h \
 base/ignore.h base/strlist.h base/buf.h base/alloc.h \
 base/credential_files.h base/text.h
overlay/withhold.h:
base/ignore.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/credential_files.h:
base/text.h:
