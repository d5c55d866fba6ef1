#include "groups/cpu.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

#define INTEL "GenuineIntel"
#define AMD JP_VENDOR_AMD
#define ARM "ARM"
#define IBM "IBM"

struct model {
    const char *vendor;
    int family, first, last;
    const char *likwid;  /* LIKWID's folder, as of 5.5 */
    const char *builtin; /* our folder for the groups that are not under that name */
    const char *name;    /* where /proc/cpuinfo has none */
};

/* The first match counts. */
static const struct model models[] = {
#define ONE(vendor, family, model, likwid, builtin)                                                \
    {                                                                                              \
        vendor, family, model, model, likwid, builtin, NULL                                        \
    }
    ONE(INTEL, 6, 0x0f, "core2", NULL),
    ONE(INTEL, 6, 0x17, "core2", NULL),
    ONE(INTEL, 6, 0x1d, "core2", NULL),
    ONE(INTEL, 6, 0x1a, "nehalem", NULL),
    ONE(INTEL, 6, 0x1e, "nehalem", NULL),
    ONE(INTEL, 6, 0x2e, "nehalemEX", NULL),
    ONE(INTEL, 6, 0x25, "westmere", NULL),
    ONE(INTEL, 6, 0x2c, "westmere", NULL),
    ONE(INTEL, 6, 0x2f, "westmereEX", NULL),
    ONE(INTEL, 6, 0x2a, "sandybridge", NULL),
    ONE(INTEL, 6, 0x2d, "sandybridgeEP", NULL),
    ONE(INTEL, 6, 0x3a, "ivybridge", NULL),
    ONE(INTEL, 6, 0x3e, "ivybridgeEP", NULL),
    ONE(INTEL, 6, 0x3c, "haswell", "haswell"),
    ONE(INTEL, 6, 0x45, "haswell", "haswell"),
    ONE(INTEL, 6, 0x46, "haswell", "haswell"),
    ONE(INTEL, 6, 0x3f, "haswellEP", "haswellEP"),
    ONE(INTEL, 6, 0x3d, "broadwell", "broadwell"),
    ONE(INTEL, 6, 0x47, "broadwell", "broadwell"),
    ONE(INTEL, 6, 0x4f, "broadwellEP", "broadwellEP"),
    ONE(INTEL, 6, 0x56, "broadwellD", "broadwellEP"),
    ONE(INTEL, 6, 0x4e, "skylake", "broadwell"),
    ONE(INTEL, 6, 0x5e, "skylake", "broadwell"),
    ONE(INTEL, 6, 0x8e, "skylake", "broadwell"),
    ONE(INTEL, 6, 0x9e, "skylake", "broadwell"),
    ONE(INTEL, 6, 0xa5, "skylake", "broadwell"),
    ONE(INTEL, 6, 0xa6, "skylake", "broadwell"),
    /* It has AVX-512, for which neither library has events: Skylake's FLOPs would be short. */
    ONE(INTEL, 6, 0x66, "cannonlake", NULL),
    ONE(INTEL, 6, 0x7d, "ICL", "ICL"),
    ONE(INTEL, 6, 0x7e, "ICL", "ICL"),
    ONE(INTEL, 6, 0x8c, "TGL", "ICL"),
    ONE(INTEL, 6, 0x8d, "TGL", "ICL"),
    ONE(INTEL, 6, 0xa7, "RKL", "ICL"),
    ONE(INTEL, 6, 0x55, "skylakeX", "skylakeX"), /* "CLX" from stepping 5 on */
    ONE(INTEL, 6, 0x6a, "ICX", "ICX"),
    ONE(INTEL, 6, 0x6c, "ICX", "ICX"),
    ONE(INTEL, 6, 0x8f, "SPR", "SPR"),
    ONE(INTEL, 6, 0xcf, "EMR", "SPR"),
    ONE(INTEL, 6, 0xad, "GNR", NULL),
    ONE(INTEL, 6, 0xaf, "SRF", NULL),
    ONE(INTEL, 6, 0x57, "knl", NULL),
    ONE(INTEL, 6, 0x85, "knl", NULL),
    ONE(INTEL, 6, 0x37, "silvermont", NULL),
    ONE(INTEL, 6, 0x4c, "silvermont", NULL),
    ONE(INTEL, 6, 0x4d, "silvermont", NULL),
    ONE(INTEL, 6, 0x5c, "goldmont", NULL),
    ONE(INTEL, 6, 0x5f, "goldmont", NULL),
#undef ONE
    {AMD, 0x0f, 0x00, 0xff, "k8", NULL, NULL},
    {AMD, 0x10, 0x00, 0xff, "k10", NULL, NULL},
    {AMD, 0x15, 0x00, 0xff, "interlagos", NULL, NULL},
    {AMD, 0x16, 0x00, 0xff, "kabini", NULL, NULL},
    {AMD, 0x17, 0x00, 0x2f, "zen", NULL, NULL},
    {AMD, 0x17, 0x50, 0x5f, "zen", NULL, NULL},
    {AMD, 0x17, 0x30, 0xaf, "zen2", "zen2", NULL},
    {AMD, 0x19, 0x00, 0x0f, "zen3", "zen2", NULL},
    {AMD, 0x19, 0x20, 0x5f, "zen3", "zen2", NULL},
    {AMD, 0x19, 0xa0, 0xaf, "zen4c", "zen4", NULL},
    {AMD, 0x19, 0x10, 0x9f, "zen4", "zen4", NULL},
    {AMD, 0x1a, 0x00, 0x4f, "zen5", "zen4", NULL},
    {AMD, 0x1a, 0x60, 0x7f, "zen5", "zen4", NULL},
    {ARM, 0x41, 0xd03, 0xd03, "arm8", NULL, "Arm Cortex-A53"},
    {ARM, 0x41, 0xd07, 0xd07, "arm8", NULL, "Arm Cortex-A57"},
    {ARM, 0x41, 0xd08, 0xd08, "arm8", NULL, "Arm Cortex-A72"},
    {ARM, 0x41, 0xd09, 0xd09, "arm8", NULL, "Arm Cortex-A73"},
    {ARM, 0x41, 0xd0b, 0xd0b, "arm8", NULL, "Arm Cortex-A76"},
    {ARM, 0x41, 0xd0c, 0xd0c, "arm8_n1", NULL, "Arm Neoverse N1"},
    {ARM, 0x41, 0xd40, 0xd40, "arm8_v1", "neoverse", "Arm Neoverse V1"},
    {ARM, 0x41, 0xd49, 0xd49, NULL, "neoverse", "Arm Neoverse N2"},
    {ARM, 0x41, 0xd4f, 0xd4f, "nvidia_grace", "neoverse", "Arm Neoverse V2"},
    {ARM, 0x41, 0xd84, 0xd84, NULL, "neoverse", "Arm Neoverse V3"},
    {ARM, 0x41, 0xd8e, 0xd8e, NULL, "neoverse", "Arm Neoverse N3"},
    {ARM, 0x42, 0x516, 0x516, "arm8_tx2", NULL, "Cavium ThunderX2"},
    {ARM, 0x43, 0x0af, 0x0af, "arm8_tx2", NULL, "Cavium ThunderX2"},
    {ARM, 0x46, 0x001, 0x001, "arm64fx", NULL, "Fujitsu A64FX"},
    {ARM, 0x48, 0xd01, 0xd01, "arm8", NULL, "HiSilicon Kunpeng 920"},
    {ARM, 0x61, 0x022, 0x029, "apple_m1", NULL, "Apple M1"},
    {IBM, 8, 0, 0, "power8", NULL, NULL},
    {IBM, 9, 0, 0, "power9", NULL, NULL},
};

static const struct model *find_model(const struct jp_cpu *cpu)
{
    for (const struct model *m = models; m < models + G_N_ELEMENTS(models); m++)
        if (g_str_equal(m->vendor, cpu->vendor) && m->family == cpu->family &&
            m->first <= cpu->model && cpu->model <= m->last)
            return m;
    return NULL;
}

static int number(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 0);
}

static void take_field(struct jp_cpu *cpu, const char *key, const char *value)
{
    if (g_str_equal(key, "vendor_id")) {
        g_strlcpy(cpu->vendor, value, sizeof cpu->vendor);
    } else if (g_str_equal(key, "model name")) {
        g_strlcpy(cpu->name, value, sizeof cpu->name);
    } else if (g_str_equal(key, "cpu family")) {
        cpu->family = number(value);
    } else if (g_str_equal(key, "model") || g_str_equal(key, "CPU part")) {
        cpu->model = number(value);
    } else if (g_str_equal(key, "stepping") || g_str_equal(key, "CPU revision")) {
        cpu->stepping = number(value);
    } else if (g_str_equal(key, "CPU implementer")) {
        g_strlcpy(cpu->vendor, ARM, sizeof cpu->vendor);
        cpu->family = number(value);
    } else if (g_str_equal(key, "cpu") && g_str_has_prefix(value, "POWER")) {
        g_strlcpy(cpu->vendor, IBM, sizeof cpu->vendor);
        g_strlcpy(cpu->name, value, sizeof cpu->name);
        cpu->family = number(value + strlen("POWER"));
    }
}

void jp_cpu_parse(struct jp_cpu *cpu, const char *cpuinfo)
{
    *cpu = (struct jp_cpu){0};
    g_auto(GStrv) lines = g_strsplit(cpuinfo, "\n", -1);
    /* An empty line ends the first processor. */
    for (char **line = lines; *line && (**line || !*cpu->vendor); line++) {
        char *colon = strchr(*line, ':');
        if (!colon)
            continue;
        *colon = '\0';
        take_field(cpu, g_strstrip(*line), g_strstrip(colon + 1));
    }
    const struct model *model = find_model(cpu);
    cpu->likwid = model ? model->likwid : NULL;
    if (g_strcmp0(cpu->likwid, "skylakeX") == 0 && cpu->stepping >= 5)
        cpu->likwid = "CLX";
    if (model && model->name)
        g_strlcpy(cpu->name, model->name, sizeof cpu->name);
    else if (!*cpu->name && g_str_equal(cpu->vendor, ARM))
        g_snprintf(cpu->name, sizeof cpu->name, "Arm implementer %#x, part %#x",
                   (unsigned)cpu->family, (unsigned)cpu->model);
}

void jp_cpu_identify(struct jp_cpu *cpu)
{
    /* The kernel makes the text as it is read, which is slow on a large node. */
    char cpuinfo[4096] = "";
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file) {
        cpuinfo[fread(cpuinfo, 1, sizeof cpuinfo - 1, file)] = '\0';
        fclose(file);
    }
    jp_cpu_parse(cpu, cpuinfo);

    const char *colon = strchr(cpuinfo, ':');
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
                        colon ? number(colon + 1) : 0);
    g_autofree char *siblings = NULL;
    cpu->smt = g_file_get_contents(path, &siblings, NULL, NULL) && strpbrk(siblings, ",-");
}

void jp_cpu_folders(const struct jp_cpu *cpu, const char *folders[JP_CPU_FOLDERS])
{
    const struct model *model = find_model(cpu);
    if (cpu->likwid)
        *folders++ = cpu->likwid;
    if (model && model->builtin && g_strcmp0(model->builtin, cpu->likwid) != 0)
        *folders++ = model->builtin;
    if (g_str_equal(cpu->vendor, INTEL))
        *folders++ = "intel";
    else if (g_str_equal(cpu->vendor, AMD))
        *folders++ = "amd";
    else if (g_str_equal(cpu->vendor, ARM))
        *folders++ = "arm";
    *folders++ = "generic";
    *folders = NULL;
}
