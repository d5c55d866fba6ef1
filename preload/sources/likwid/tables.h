/* tables.h - gives back the memory of liblikwid's tables for other processors.
 *
 * The library has the events of every processor in writable tables with pointers in them. The
 * loader fills those in, which gives the process its own copy of all: 14 MiB in LIKWID 5.2 and
 * 20 MiB in 5.5, of which a node needs less than one.
 */
#ifndef JP_LIKWID_TABLES_H
#define JP_LIKWID_TABLES_H

/* Call once, straight after dlopen(), in a process of one thread. It takes SIGSEGV, to put a page
 * together again when it is first used. A library that is laid out otherwise is left as it is. */
void jp_likwid_shed_tables(void *handle);

#endif
