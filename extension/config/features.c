/*
 * features.c
 *	  Tests of the server's headers, which features.mk compiles one at a time.
 *
 * A test must fail with an error, not a warning.  Taking the address of an
 * unknown function does, and so does a call with the wrong number of arguments.
 * The numbers are the development cycles in which each thing came or went.
 */
#include "postgres.h"

/* 13 */
#ifdef HAVE_HEAP_CHECK_FOR_CONFLICT_OUT
#include "access/heapam.h"
int			test = sizeof(&HeapCheckForSerializableConflictOut);
#endif

/* 13 */
#ifdef HAVE_CONTEXT_MEM_ALLOCATED
#include "utils/memutils.h"
int			test = sizeof(&MemoryContextMemAllocated);
#endif

/* 14 */
#ifdef HAVE_SPI_EXECUTE_EXTENDED
#include "executor/spi.h"
int			test = sizeof(&SPI_execute_extended);
#endif

/* 14 */
#ifdef HAVE_STATS_TO_STDERR
#include "utils/memutils.h"
int			test = sizeof((TopMemoryContext->methods->stats(NULL, NULL, NULL, NULL, false), 0));
#endif

/* 16 */
#ifdef HAVE_OBJECT_ACLCHECK
#include "utils/acl.h"
int			test = sizeof(&object_aclcheck);
#endif

/* Until 17, which removed old_snapshot_threshold. */
#ifdef HAVE_TEST_FOR_OLD_SNAPSHOT
#include "storage/bufmgr.h"
int			test = sizeof(&TestForOldSnapshot);
#endif

/* For two weeks of 17. */
#ifdef HAVE_INSERT_INDEXES
#include "access/tableam.h"
int			test = sizeof((table_multi_insert(NULL, NULL, 0, 0, 0, NULL, NULL), 0));
#endif

/* 19 */
#ifdef HAVE_BEGINSCAN_FLAGS
#include "access/tableam.h"
int			test = sizeof(table_beginscan(NULL, NULL, 0, NULL, 0));
#endif

/* For two weeks of 19. */
#ifdef HAVE_PRUNE_VMBUFFER
#include "access/heapam.h"
int			test = sizeof((heap_page_prune_opt(NULL, 0, NULL), 0));
#endif

/* 19 */
#ifdef HAVE_PRUNE_READ_ONLY
#include "access/heapam.h"
int			test = sizeof((heap_page_prune_opt(NULL, 0, NULL, false), 0));
#endif
