#include "actors/server/http/form.h"

#include <strings.h>

#include "base/text.h"

/* The parser's buffer, which must hold a line of a part's headers. */
#define BUFFER_BYTES (32 * KIB)
#define MAX_PARTS 2000
#define MAX_NAME_BYTES 1024

struct form {
    struct MHD_PostProcessor *parser;
    cJSON *part; /* the last one, in the call's form */
    size_t part_count, received;
    /* These are set only during form_receive, since a worker may have the call in between. */
    struct service_call *call;
    const char *problem;
};

static bool is_valid_name(const char *name)
{
    return !name || (strlen(name) <= MAX_NAME_BYTES && utf8_valid(name, strlen(name)));
}

static void begin_part(struct form *form, const char *name, const char *filename, const char *type)
{
    if (!form->call->form)
        form->call->form = cJSON_CreateArray();
    form->part = json_push(form->call->form);
    json_set_string(form->part, "name", name);
    json_set_string(form->part, "filename", filename);
    json_set_string(form->part, "type", type ? type + strspn(type, " \t") : NULL);
    json_set_number(form->part, "offset", (double)form->received);
    if (++form->part_count > MAX_PARTS)
        form->problem = "it has over 2,000 parts";
    else if (!name || !is_valid_name(name) || !is_valid_name(filename) || !is_valid_name(type))
        form->problem = "a part's names must be UTF-8, of at most 1,024 bytes";
}

/* The parser reports the start of a part twice if the first time had no bytes yet. */
static bool is_same_part(const struct form *form, const char *name, const char *filename)
{
    return form->part && !json_count(form->part, "size", 0) &&
           streq(json_string(form->part, "name", ""), or_empty(name)) &&
           streq(json_string(form->part, "filename", ""), or_empty(filename));
}

static enum MHD_Result take_piece(void *context, enum MHD_ValueKind kind, const char *name,
                                  const char *filename, const char *type, const char *encoding,
                                  const char *bytes, uint64_t offset, size_t size)
{
    (void)kind;
    struct form *form = context;
    if (!form->call)
        return MHD_NO;
    if (!offset && !is_same_part(form, name, filename))
        begin_part(form, name, filename, type);
    if (encoding && (strcasestr(encoding, "base64") || strcasestr(encoding, "quoted")))
        form->problem = "a part has a Content-Transfer-Encoding";
    buf_add(&form->call->data, bytes, size);
    form->received += size;
    json_set_number(form->part, "size", (double)(offset + size));
    return form->problem ? MHD_NO : MHD_YES;
}

struct form *form_open(struct MHD_Connection *connection, struct error *err)
{
    static const char multipart[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    const char *type =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_TYPE);
    struct form *form = NEW(struct form);
    if (!strncasecmp(or_empty(type), multipart, strlen(multipart)))
        form->parser = MHD_create_post_processor(connection, BUFFER_BYTES, take_piece, form);
    if (form->parser)
        return form;
    free(form);
    error_fill(err, ERR_USAGE, NULL, "this route takes %s, with a boundary", multipart);
    return NULL;
}

int form_receive(struct form *form, struct service_call *call, const char *bytes, size_t size,
                 struct error *err)
{
    form->call = call;
    enum MHD_Result result = MHD_post_process(form->parser, bytes, size);
    form->call = NULL;
    if (result == MHD_YES)
        return 0;
    return error_set(err, ERR_USAGE, NULL, "the form is not valid: %s",
                     or_default(form->problem, "its parts cannot be parsed"));
}

bool form_close(struct form *form)
{
    bool is_whole = !form || MHD_destroy_post_processor(form->parser) == MHD_YES;
    free(form);
    return is_whole;
}
