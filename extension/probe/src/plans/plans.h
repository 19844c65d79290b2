/*
 * plans.h
 *		What the nodes of a backend's plans did, at any depth.
 *
 * This is EXPLAIN ANALYZE without its clock, added up over all the executions of
 * each statement. It slows the backend, so splab gives it one of its own. Statements
 * and nodes are named by a tree of places, so that they can be found in a profile.
 */
#ifndef SPLAB_PLANS_H
#define SPLAB_PLANS_H

#include "places/places.h"

/* A node, and all that it takes to turn its expressions back into SQL. */
typedef struct Described
{
	PlanState  *node;
	List	   *context;		/* for deparse_expression() */
	StringInfo	json;			/* each key is appended after a comma */
} Described;

/* conditions.c */
extern INTERNAL List *plans_deparse_context(PlannedStmt *stmt);
extern INTERNAL List *plans_add_ancestor(PlanState *parent, SubPlan *subplan, List *ancestors);
extern INTERNAL void plans_write_text(StringInfo json, const char *key, const char *text);
extern INTERNAL void plans_write_sql(const Described *d, const char *key, Node *expression);
extern INTERNAL void plans_describe(PlanState *node, List *context, List *ancestors, StringInfo json);

/* scans.c */
extern INTERNAL void plans_describe_scan(const Described *d);

#endif							/* SPLAB_PLANS_H */
