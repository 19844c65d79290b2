/*
 * contexts.c
 *		Reaches the server's memory contexts, and their tables of methods.
 */
#include "postgres.h"

#include "count/memory.h"

#ifdef MEMORY_METER_SUPPORTED

/* Leads from TopMemoryContext through all the other contexts, and then to NULL. */
MemoryContext
next_context(MemoryContext at)
{
	if (at->firstchild != NULL)
		return at->firstchild;
	while (at != NULL && at->nextchild == NULL)
		at = at->parent;
	return at == NULL ? NULL : at->nextchild;
}

#define PATCH_METHOD(name) \
	(wrappers[kind].name == NULL || patch_word((void **) &methods->name, wrappers[kind].name))

/*
 * Puts the wrappers that are not NULL in place of each kind of context's
 * methods, and saves the real ones. No table of methods is exported, but a
 * context leads to that of its kind.
 */
bool
patch_methods(const MemoryContextMethods *wrappers, MemoryContextMethods *real)
{
	bool		patched = true;
	MemoryContext parent = CurrentMemoryContext;
	MemoryContext examples[] = {
		AllocSetContextCreate(parent, "splab", ALLOCSET_DEFAULT_SIZES),
		SlabContextCreate(parent, "splab", SLAB_DEFAULT_BLOCK_SIZE, sizeof(int64)),
#ifdef HAVE_GENERATION_SIZES
		GenerationContextCreate(parent, "splab", ALLOCSET_DEFAULT_SIZES),
#else
		GenerationContextCreate(parent, "splab", SLAB_DEFAULT_BLOCK_SIZE),
#endif
#ifdef HAVE_BUMP_CONTEXT
		BumpContextCreate(parent, "splab", ALLOCSET_DEFAULT_SIZES),
#endif
	};

	for (size_t kind = 0; kind < lengthof(examples); kind++)
	{
		MemoryContextMethods *methods = (MemoryContextMethods *) examples[kind]->methods;

		MemoryContextDelete(examples[kind]);
		real[kind] = *methods;
		patched &= PATCH_METHOD(alloc) && PATCH_METHOD(realloc) && PATCH_METHOD(free_p) &&
			PATCH_METHOD(reset) && PATCH_METHOD(delete_context);
	}
	return patched;
}

#endif							/* MEMORY_METER_SUPPORTED */
