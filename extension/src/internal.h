/*
 * internal.h
 *	  Marks what a module's files share with each other, and with nobody else.
 *
 * Until PostgreSQL 16 a module exports every function that is not static.  Of
 * two modules with a function of one name, both then call the first one's.
 */
#ifndef SPLAB_INTERNAL_H
#define SPLAB_INTERNAL_H

#define INTERNAL __attribute__((visibility("hidden")))

#endif
