build-o2/actors/publish/escape_markdown.o: \
 actors/publish/escape_markdown.c actors/publish/escape_markdown.h \
 base/buf.h base/alloc.h base/visible.h
actors/publish/escape_markdown.h:
base/buf.h:
base/alloc.h:
base/visible.h:
