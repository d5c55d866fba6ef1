#include "groups/cpu.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct jp_cpu expect_folders(const char *cpuinfo, const char *expected)
{
    struct jp_cpu cpu;
    const char *folders[JP_CPU_FOLDERS];
    jp_cpu_parse(&cpu, cpuinfo);
    jp_cpu_folders(&cpu, folders);
    g_autofree char *joined = g_strjoinv(" ", (char **)folders);
    assert_string_equal(joined, expected);
    return cpu;
}

static void expect_x86(const char *vendor, int family, int model, int stepping, const char *folders)
{
    g_autofree char *cpuinfo =
        g_strdup_printf("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\n"
                        "model name\t: Chip: 9\nstepping\t: %d\n\nprocessor\t: 1\nmodel\t\t: 1\n",
                        vendor, family, model, stepping);
    struct jp_cpu cpu = expect_folders(cpuinfo, folders);
    assert_string_equal(cpu.name, "Chip: 9");
}

static void x86(void **state G_GNUC_UNUSED)
{
    expect_x86("GenuineIntel", 6, 63, 2, "haswellEP intel generic");
    expect_x86("GenuineIntel", 6, 85, 4, "skylakeX intel generic");
    expect_x86("GenuineIntel", 6, 85, 7, "CLX skylakeX intel generic");
    expect_x86("GenuineIntel", 6, 94, 3, "skylake broadwell intel generic");
    expect_x86("GenuineIntel", 6, 102, 3, "cannonlake intel generic");
    expect_x86("GenuineIntel", 6, 140, 1, "TGL ICL intel generic");
    expect_x86("GenuineIntel", 6, 106, 6, "ICX intel generic");
    expect_x86("GenuineIntel", 6, 207, 2, "EMR SPR intel generic");
    expect_x86("GenuineIntel", 19, 1, 0, "intel generic");
    expect_x86("AuthenticAMD", 23, 49, 0, "zen2 amd generic");
    expect_x86("AuthenticAMD", 25, 1, 1, "zen3 zen2 amd generic");
    expect_x86("AuthenticAMD", 25, 17, 1, "zen4 amd generic");
    expect_x86("AuthenticAMD", 25, 160, 2, "zen4c zen4 amd generic");
    expect_x86("AuthenticAMD", 26, 2, 1, "zen5 zen4 amd generic");
    expect_x86("HygonGenuine", 24, 0, 1, "generic");
}

static void others(void **state G_GNUC_UNUSED)
{
    struct jp_cpu cpu = expect_folders(
        "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n", "arm8_n1 arm generic");
    assert_string_equal(cpu.name, "Arm Neoverse N1");
    cpu = expect_folders("CPU implementer\t: 0x41\nCPU part\t: 0xd49\n", "neoverse arm generic");
    assert_null(cpu.likwid);
    expect_folders("CPU implementer\t: 0x51\nCPU part\t: 0x001\n", "arm generic");
    expect_folders("processor\t: 0\ncpu\t\t: POWER9, altivec supported\n", "power9 generic");
    expect_folders("", "generic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(x86), cmocka_unit_test(others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
