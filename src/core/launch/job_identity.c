#include "core/launch/job_identity.h"

#include "core/base/map.h"
#include "core/base/pattern.h"
#include "core/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* What may differ between the commands of one job, whose words are on a line each: the program's folder, the values
 * of options that give a rank or an address, and small numbers that follow no option. */
static const char OWN_PARTS[] =
    "(?im)\\A[^\\n]*/"
    "|(?:(?<![a-z])(?<!lora.)rank|node|process.id|addr|address|endpoint|_ip)[=\\n]\\K[\\w.-]+"
    "|^[^-\\n].*\\K(?:\\n\\d{1,4}$)+";
static const char RANK_VARIABLE[] = "^\\w*(?:RANK|PROCID|NODEID|PROCESS_ID|TASK_INDEX)=";
static const char RENDEZVOUS[] = "--rdzv.|--nnodes";

static bool matches(const char *source, const char *text)
{
    struct td_error ignored;
    struct td_pattern *pattern = td_pattern_new(source, TD_ANYWHERE, &ignored);
    bool found = td_pattern_matches(pattern, text);
    td_pattern_free(pattern);
    return found;
}

static uint64_t hash_job(const char *words)
{
    struct td_error ignored;
    struct td_pattern *own_parts = td_pattern_new(OWN_PARTS, TD_ANYWHERE, &ignored);
    char *common = td_pattern_replace(own_parts, words, "", &ignored);
    uint64_t hash = td_hash_text(getenv("SLURM_JOB_ID"), td_hash_text(getenv("MASTER_PORT"), 0));
    hash = td_hash_text(td_or(common, words), hash);
    td_pattern_free(own_parts);
    free(common);
    return hash;
}

struct td_job_identity td_job_identity(char *const *command, const char *host)
{
    struct td_job_identity identity = { 0 };
    struct td_buffer words = { 0 };
    const char *name = td_or(getenv("TENSORDBG_JOB"), "");
    for (; *command; command++)
        td_buffer_printf(&words, "%s\n", *command);
    uint64_t launcher = td_hash_text(host, td_hash_text(words.data, 0));
    for (char **variable = environ; *variable; variable++)
        launcher += matches(RANK_VARIABLE, *variable) ? td_hash_text(*variable, 0) : 0;
    snprintf(identity.job, sizeof identity.job, "%016" PRIx64, *name ? td_hash_text(name, 0) : hash_job(words.data));
    if (!*name && !matches(RENDEZVOUS, words.data))
        snprintf(identity.launcher, sizeof identity.launcher, "%016" PRIx64, launcher);
    td_buffer_free(&words);
    return identity;
}
