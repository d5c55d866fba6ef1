#include "common/install.h"

#include <glib.h>

char *jp_install_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "");
    const char *up = g_str_has_suffix(folder, "/libexec/jobprof") ? "../.." : "..";
    g_autofree char *path = g_build_filename(folder, up, relative, NULL);
    char *clean = realpath(path, NULL);
    return clean ? clean : g_steal_pointer(&path);
}
