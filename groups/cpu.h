/* cpu.h - which processor this is, and so which groups and events apply. */
#ifndef JP_CPU_H
#define JP_CPU_H

#include <stdbool.h>

#define JP_VENDOR_AMD "AuthenticAMD"

struct jp_cpu {
    char name[128];    /* for people */
    char vendor[32];   /* vendor_id on x86, "ARM" and the like elsewhere */
    int family, model; /* on Arm, the implementer and the part */
    int stepping;
    const char *likwid; /* the folder of LIKWID's groups, such as "skylakeX"; NULL if unknown */
    bool smt;           /* whether cores run several hardware threads */
};

/* Reads /proc/cpuinfo and sysfs. What it cannot learn stays empty. */
void jp_cpu_identify(struct jp_cpu *cpu);

/* The part of that which comes from the text of /proc/cpuinfo: all but `smt`. */
void jp_cpu_parse(struct jp_cpu *cpu, const char *cpuinfo);

/* The folders of built-in groups that suit `cpu`, from specific to general, ending with NULL. */
enum { JP_CPU_FOLDERS = 5 };
void jp_cpu_folders(const struct jp_cpu *cpu, const char *folders[JP_CPU_FOLDERS]);

#endif
