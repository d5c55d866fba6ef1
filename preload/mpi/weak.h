/* weak.h - keeps our entry points from passing for functions that the process does not have.
 *
 * Programs test weak references to learn whether MPI is there, or whether it has a function: so do
 * mpi4py's binary packages for the _c forms. The loader binds such a reference to our entry point.
 */
#ifndef JP_WEAK_H
#define JP_WEAK_H

/* Sets those that have no next definition back to NULL, in all objects that are loaded now. Runs
 * by itself when the process starts. Leaves errno as it was. */
void jp_weak_references_undo(void);

#endif
