/* library.c - loads NVML. */
#include "preload/sources/collectors/nvidia/library.h"

#include <dlfcn.h>

/* The name that the driver installs. The one without a version is the CUDA toolkit's stub. */
static const char soname[] = "libnvidia-ml.so.1";

int jp_nvml_open(struct jp_nvml *nvml, struct jp_error *err)
{
    /* It stays loaded, because its threads may outlive nvmlShutdown. */
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return jp_fail(err, "%s", dlerror());
#define LOOK_UP(name, ...) nvml->name = (__typeof__(nvml->name))dlsym(library, "nvml" #name);
    JP_NVML_CALLS(LOOK_UP)
    LOOK_UP(ErrorString, )
    if (!nvml->Init_v2 || !nvml->Shutdown || !nvml->ErrorString)
        return jp_fail(err, "%s is not NVML", soname);
    nvmlReturn_t status = nvml->Init_v2();
    if (status != NVML_SUCCESS)
        return jp_fail(err, "NVML does not start: %s", nvml->ErrorString(status));
    nvml->started = true;
    return 0;
}

void jp_nvml_close(struct jp_nvml *nvml)
{
    if (nvml->started)
        nvml->Shutdown();
    nvml->started = false;
}
