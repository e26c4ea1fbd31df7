#include "actors/job/export.h"

#include <stdio.h>

#include "cli/session.h"
#include "cli/spec.h"

static int export_to_folder(struct session *session, const char *key, struct error *err)
{
    const char *out = flag_text(session->arguments, "--out");
    if (!out)
        return error_set(err, ERR_USAGE, "Say where the files go.", "--out DIR is missing");
    struct export export = {
        .store = session->services.store, .key = xstrdup(key), .folder = spec_make_out(out, err)};
    int code = export.folder ? export_job(&export, NULL, err) : -1;
    if (code == 0 && wants_json(session->arguments))
        print_json(export.result);
    else if (code == 0)
        printf("Wrote overlay.zip, changes.patch, trajectory.json and result.json in %s\n", out);
    export_release(&export);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return session_with_job(arguments, export_to_folder, err);
}

static const struct flag flags[] = {{"--out", "DIR", "where the files go"}, {0}};

const struct command export_command = {
    "export", "JOB", "Write a job's files, as they are now", 1, 1, flags, .run = run};
