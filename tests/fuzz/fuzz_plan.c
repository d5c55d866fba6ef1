#include "tests/fuzz/plans.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jp_error err;
    g_autoptr(json_t) json = json_loadb((const char *)data, size, 0, NULL);
    g_autoptr(jp_plan) plan = jp_plan_from_json(json, &err);
    if (plan)
        check_plan(plan);
    return 0;
}
