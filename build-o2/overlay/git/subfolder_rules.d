build-o2/overlay/git/subfolder_rules.o: overlay/git/subfolder_rules.c \
 overlay/git/subfolder_rules.h base/buf.h base/alloc.h base/path.h \
 base/strlist.h base/wildcard.h
overlay/git/subfolder_rules.h:
base/buf.h:
base/alloc.h:
base/path.h:
base/strlist.h:
base/wildcard.h:
