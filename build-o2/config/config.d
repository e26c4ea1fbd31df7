build-o2/config/config.o: config/config.c config/config.h base/json.h \
 base/error.h base/alloc.h base/strlist.h base/buf.h base/embed.h \
 base/file.h base/path.h base/schema.h base/text.h \
 config/validate/platforms.h
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
base/embed.h:
base/file.h:
base/path.h:
base/schema.h:
base/text.h:
config/validate/platforms.h:
build-o2/config/config.o: config/schema.json
config/schema.json:
build-o2/config/config.o: config/examples/template.jsonc
config/examples/template.jsonc:
