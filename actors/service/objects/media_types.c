/* The media types of the files that agents usually make. */
#include <strings.h>

#include "actors/service/objects/files.h"

#define OFFICE "application/vnd.openxmlformats-officedocument."

static const struct {
    const char *extension, *type;
} types[] = {{".csv", "text/csv"},
             {".css", "text/css"},
             {".docx", OFFICE "wordprocessingml.document"},
             {".gif", "image/gif"},
             {".gz", "application/gzip"},
             {".html", "text/html"},
             {".jpg", "image/jpeg"},
             {".jpeg", "image/jpeg"},
             {".js", "text/javascript"},
             {".json", "application/json"},
             {".md", "text/markdown"},
             {".mp3", "audio/mpeg"},
             {".mp4", "video/mp4"},
             {".pdf", "application/pdf"},
             {".png", "image/png"},
             {".pptx", OFFICE "presentationml.presentation"},
             {".py", "text/x-python"},
             {".svg", "image/svg+xml"},
             {".tar", "application/x-tar"},
             {".tsv", "text/tab-separated-values"},
             {".txt", "text/plain"},
             {".log", "text/plain"},
             {".webp", "image/webp"},
             {".xlsx", OFFICE "spreadsheetml.sheet"},
             {".xml", "application/xml"},
             {".yaml", "application/yaml"},
             {".yml", "application/yaml"},
             {".zip", "application/zip"}};

const char *media_type_of_name(const char *name)
{
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT(types); i++)
        if (!strcasecmp(extension, types[i].extension))
            return types[i].type;
    return "application/octet-stream";
}

const char *media_type_extension(const char *type)
{
    for (size_t i = 0; i < COUNT(types); i++)
        if (streq(type, types[i].type))
            return types[i].extension;
    return "";
}
