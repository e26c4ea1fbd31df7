#include "config/model_family.h"

#include <ctype.h>
#include <fnmatch.h>

#define OFF (1U << EFFORT_OFF)
#define MINIMAL (1U << EFFORT_MINIMAL)
#define LOW_TO_HIGH (1U << EFFORT_LOW | 1U << EFFORT_MEDIUM | 1U << EFFORT_HIGH)
#define LOW_TO_XHIGH (LOW_TO_HIGH | 1U << EFFORT_XHIGH)
#define LOW_TO_MAX (LOW_TO_XHIGH | 1U << EFFORT_MAX)
#define ANY (OFF | MINIMAL | LOW_TO_MAX)

#define CLAUDE (TRAIT_CLAUDE | TRAIT_HOSTED)
#define OLD_CLAUDE (CLAUDE | TRAIT_BUDGET_ONLY | TRAIT_UNBOUND)
#define NEW_CLAUDE (CLAUDE | TRAIT_THINKS | TRAIT_NO_BUDGET)
#define GPT (TRAIT_HOSTED | TRAIT_THINKS)
#define KEEPS_REASONING (TRAIT_UNBOUND | TRAIT_REASONING_CONTENT)

/* The first match wins, and each vendor's last row covers its future models. If a vendor charges
 * more per token for long requests, the window here ends where the lower price does. */
static const struct model_family families[] = {
    {"*-claude-3-*", 200000, 8192, OFF | LOW_TO_HIGH, OLD_CLAUDE},
    {"*-claude-4-[6-9]-*", 1000000, 32000, OFF | LOW_TO_HIGH, CLAUDE | TRAIT_UNBOUND},
    {"*-claude-4-*", 200000, 32000, OFF | LOW_TO_HIGH, OLD_CLAUDE},
    {"*-claude-*-4-6-*", 1000000, 32000, OFF | LOW_TO_HIGH | 1U << EFFORT_MAX,
     CLAUDE | TRAIT_UNBOUND},
    {"*-claude-*-4-[7-9]-*", 1000000, 32000, OFF | LOW_TO_MAX,
     CLAUDE | TRAIT_NO_BUDGET | TRAIT_UNBOUND},
    {"*-claude-*[a-z]-4-*", 200000, 32000, OFF | LOW_TO_HIGH, OLD_CLAUDE},
    {"*-claude-haiku-5-5-*", 100000, 16000, OFF | LOW_TO_MAX, NEW_CLAUDE},
    {"*-claude-*-5-[1-9]-*", 1000000, 32000, LOW_TO_MAX, NEW_CLAUDE},
    {"*-claude-[os]*-5-*", 1000000, 32000, OFF | LOW_TO_MAX, NEW_CLAUDE},
    {"*-claude-*-[5-9]-*", 1000000, 32000, LOW_TO_MAX, NEW_CLAUDE},
    {"*-claude-*", 200000, 32000, LOW_TO_MAX, CLAUDE},

    {"*-gpt-4-1-*", 1000000, 0, 0, TRAIT_HOSTED | TRAIT_NO_REASONING},
    {"*-gpt-4-", 8192, 0, 0, TRAIT_HOSTED | TRAIT_NO_REASONING},
    {"*-gpt-4*", 128000, 0, 0, TRAIT_HOSTED | TRAIT_NO_REASONING},
    {"*-gpt-5-*chat-*", 128000, 0, 0, TRAIT_HOSTED | TRAIT_NO_REASONING},
    {"*-gpt-5-*codex-*", 272000, 0, LOW_TO_XHIGH, GPT | TRAIT_RESPONSES_ONLY},
    {"*-gpt-5-1-*", 272000, 0, OFF | LOW_TO_HIGH, GPT},
    {"*-gpt-5-[2-5]-*", 272000, 0, OFF | LOW_TO_XHIGH, GPT},
    {"*-gpt-5-[6-9]-*", 272000, 0, OFF | LOW_TO_MAX, GPT | TRAIT_RESPONSES_ONLY},
    {"*-gpt-5-*", 272000, 0, MINIMAL | LOW_TO_HIGH, GPT},
    {"*-gpt-[6-9]-*", 272000, 0, LOW_TO_MAX, GPT | TRAIT_RESPONSES_ONLY},
    {"*-o[134]-*", 200000, 0, LOW_TO_HIGH, GPT},

    {"*-gemini-2-*", 200000, 0, OFF | MINIMAL | LOW_TO_HIGH, TRAIT_HOSTED},
    {"*-gemini-*flash-*", 1000000, 0, LOW_TO_HIGH, TRAIT_HOSTED | TRAIT_THOUGHT_SIGNATURE},
    {"*-gemini-*", 200000, 0, LOW_TO_HIGH, TRAIT_HOSTED | TRAIT_THOUGHT_SIGNATURE},
    {"*-grok-[4-9]-*", 200000, 0, ANY, TRAIT_HOSTED},

    {"*-deepseek-v[4-9]-*", 1000000, 0, ANY, KEEPS_REASONING},
    {"*-deepseek-flash-*", 1000000, 0, ANY, KEEPS_REASONING},
    {"*-deepseek-*", 128000, 0, ANY, KEEPS_REASONING},
    {"*-kimi-k[3-9]-*", 1000000, 0, ANY, KEEPS_REASONING},
    {"*-kimi-*", 256000, 0, ANY, KEEPS_REASONING},
    {"*-glm-[5-9]-*", 200000, 0, ANY, TRAIT_UNBOUND},
    {"*-glm-4-[6-9]-*", 200000, 0, ANY, TRAIT_UNBOUND},
    {"*-minimax-*", 200000, 0, ANY, TRAIT_UNBOUND},
    {"*-devstral-*", 256000, 0, ANY, TRAIT_ALTERNATING_ROLES},
    {"*stral-*", 128000, 0, ANY, TRAIT_ALTERNATING_ROLES},
};

static const struct model_family unknown = {.context = 128000, .efforts = ANY};

const struct model_family *model_family(const char *name)
{
    /* The patterns expect lower case, with a hyphen at both ends and in place of punctuation. */
    char words[256] = "-";
    size_t size = 1;
    for (; *name && size < sizeof words - 2; name++)
        words[size++] = (char)(isalnum((unsigned char)*name) ? tolower((unsigned char)*name) : '-');
    words[size] = '-';
    for (size_t i = 0; i < COUNT(families); i++)
        if (fnmatch(families[i].pattern, words, 0) == 0)
            return &families[i];
    return &unknown;
}

enum effort model_family_effort(const struct model_family *family, enum effort wanted)
{
    enum effort nearest = EFFORT_DEFAULT;
    for (unsigned effort = EFFORT_OFF; wanted != EFFORT_DEFAULT && effort <= EFFORT_MAX; effort++) {
        if (!(family->efforts & 1U << effort))
            continue;
        nearest = effort;
        if (effort >= wanted)
            break;
    }
    return nearest;
}

static const char *const effort_names[] = {"off",  "minimal", "low", "medium",
                                           "high", "xhigh",   "max", NULL};

enum effort effort_parse(const char *word)
{
    enum effort effort = EFFORT_OFF;
    while (effort != EFFORT_DEFAULT && !streq(effort_names[effort], word))
        effort++;
    return effort;
}

const char *effort_name(enum effort effort)
{
    return effort_names[effort];
}
