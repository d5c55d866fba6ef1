/* install.h - where the other parts of this installation are, wherever it has been moved. */
#ifndef JP_INSTALL_H
#define JP_INSTALL_H

/* `relative`, such as "share/jobprof/groups", below the running program's prefix. */
char *jp_install_path(const char *relative);

#endif
