#include "tests/fuzz/plans.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_file(data, size, JP_FILE_GROUP);
    return 0;
}
