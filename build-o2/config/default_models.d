build-o2/config/default_models.o: config/default_models.c config/config.h \
 base/json.h base/error.h base/alloc.h base/strlist.h base/buf.h \
 config/model_family.h
config/config.h:
base/json.h:
base/error.h:
base/alloc.h:
base/strlist.h:
base/buf.h:
config/model_family.h:
