build-o2/base/markdown.o: base/markdown.c base/markdown.h base/strlist.h \
 base/buf.h base/alloc.h base/text.h
base/markdown.h:
base/strlist.h:
base/buf.h:
base/alloc.h:
base/text.h:
